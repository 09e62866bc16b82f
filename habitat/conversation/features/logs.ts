import { createAgentDigestTool } from '../../tools/log-tools.ts';
import { createErrorsCommand } from '../commands/errors.ts';
import { createLogsCommand } from '../commands/logs.ts';
import type { Feature } from '../feature.ts';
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
