import { createLogsCommand } from '../commands/logs.ts';
import type { Feature } from '../feature.ts';
import type { Services } from '../services.ts';

export function logsFeature(services: Pick<Services, 'logSources'>): Feature {
  return { commands: [createLogsCommand(services.logSources)] };
}
