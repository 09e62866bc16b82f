import type { Filter } from './filter.ts';
import type { LogRequest } from './newest.ts';
import type { LogSources } from './sources.ts';
import { tailLogs } from './tail.ts';

export function readLogs(
  { sources, ...request }: Pick<LogRequest, 'project' | 'signal'> & { sources: LogSources },
  lines: number,
  filter?: Filter,
): ReturnType<typeof tailLogs> {
  return tailLogs({ ...sources, ...request }, lines, filter);
}
