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

export { showTemplate } from './errors-command.ts';
export { nameOfCommand, shellCommandOf } from './log-commands.ts';
export { sampleOf, type LogEvent } from './patterns/events.ts';
export { familiesOf } from './patterns/families.ts';
export { shapeOf, type Shape } from './patterns/shape.ts';
export { patternsOf, sumOf, tallyEvents, type Tally } from './patterns/tally.ts';
export { timeOf } from './patterns/times.ts';
export { hasLogs } from './sources.ts';
