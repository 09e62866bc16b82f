import { createAgentDigestTool } from './tools.ts';
import { createErrorsCommand } from './errors-command.ts';
import { createLogsCommand } from './logs-command.ts';
import type { Feature } from '../../core/conversation/feature.ts';
import type { Services } from '../services.ts';

export function logsFeature(
  services: Pick<Services, 'clock' | 'projects' | 'logSources' | 'logApprovals'>,
): Feature {
  const { clock, projects, logSources: sources, logApprovals: approvals } = services;
  const getAgent = (idOrName: string) => projects.get(idOrName);
  const tools = [createAgentDigestTool({ getAgent, sources, approvals }, clock)];

  return {
    tools: () => tools,
    commands: [createLogsCommand(sources), createErrorsCommand(sources, clock)],
  };
}
