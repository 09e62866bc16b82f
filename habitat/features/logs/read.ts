import type { Filter } from './filter.ts';
import { visitNewestLogs, type LogRequest, type Visit } from './newest.ts';
import { tailOf, type Tail } from './tail.ts';

/** How far back a filter looks in a unit or a container. */
const FILTERED_COMMAND_LINES = 100_000;

/** The tail of the newest file of each of a project's patterns, and of each of its log commands. */
export function readLogs(
  request: LogRequest,
  lines: number,
  filter?: Filter,
): Promise<Visit<Tail>> {
  const { sources, signal } = request;
  // Blank lines are not shown, so a command is asked for some to spare.
  return visitNewestLogs(request, filter ? FILTERED_COMMAND_LINES : 2 * lines + 50, (log) =>
    tailOf(log, { lines, filter, mask: (text) => sources.mask(text), signal }),
  );
}
