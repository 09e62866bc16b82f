import { formatBytes, plural } from '../../core/base/text.ts';
import { blocksBackward, type Block } from './backward.ts';
import { LineFilter, type Filter } from './filter.ts';
import { decodeLog, type Log } from './log.ts';
import { seriesOf } from './series.ts';
import type { LogFormat } from './settings.ts';
import { sieve } from './sieve.ts';
import { visitLogs, type LogRequest, type Visit } from './visit.ts';

interface TailOptions extends Pick<LogRequest, 'mask' | 'signal'> {
  lines: number;
  filter?: Filter;
}

export interface Tail {
  file: string;
  format: LogFormat;
  lines: string[];
  /** Set when lines were shortened or the search stopped early. `note` says which. */
  truncated?: true;
  note?: string;
}

export const MOST_LINES = 1000;
export const LONGEST_FILTER = 500;
const LONGEST_LINE = 2000;
/** How far back a filter looks in a unit or a container. */
const FILTERED_COMMAND_LINES = 100_000;
const LOCAL_SEARCH_BYTES = 8 * 1024 ** 3;
const REMOTE_SEARCH_BYTES = 64 * 1024 ** 2;
/** Most searches end within this, sooner than another program could start. */
const NEAR_END_BYTES = 3 * 1024 ** 2;
const WORTH_SIEVING_BYTES = 16 * 1024 ** 2;

/**
 * The last lines of each log. A search, by a filter or a period, goes through every file that is in
 * use and on into its rotated copies. A plain tail takes the newest file of each pattern.
 */
export function tailLogs(
  request: LogRequest,
  lines: number,
  filter?: Filter,
): Promise<Visit<Tail>> {
  const isSearch = Boolean(filter ?? request.period);
  // Blank lines are not shown, so a command is asked for some to spare.
  const commandLines = isSearch ? FILTERED_COMMAND_LINES : 2 * lines + 50;
  const wanted = new Map<string, number>();

  return visitLogs(request, { newestOnly: !isSearch, commandLines }, async (log) => {
    const series = isSearch ? seriesOf(log.name) : log.name;
    const left = wanted.get(series) ?? lines;
    if (left === 0) return undefined;

    const tail = await tailOf(log, { ...request, lines: left, filter });
    wanted.set(series, left - tail.lines.length);
    return tail;
  });
}

/** The last lines of a log that pass the filter, read from the end in bounded memory. */
export async function tailOf(log: Log, options: TailOptions): Promise<Tail> {
  const filter = options.filter && new LineFilter(options.filter, log);
  const budget = log.hasLink ? REMOTE_SEARCH_BYTES : LOCAL_SEARCH_BYTES;
  const found: string[] = [];
  const notes = new Set<string>();

  const keep = (line: string): void => {
    if (line.length > LONGEST_LINE) {
      notes.add(`Lines over ${plural(LONGEST_LINE, 'character')} were cut.`);
    }
    found.push(excerpt(line, filter?.indexIn(line) ?? 0));
  };
  const linesIn = (bytes: Buffer): string[] =>
    options.mask(decodeLog(bytes, log.encoding)).split('\n');
  const shown = (line: string): string | undefined => {
    const text = log.format === 'jsonl' ? compactJson(line) : line;
    const passes = !filter || filter.indexIn(text) >= 0 || filter.indexIn(line) >= 0;
    return passes && line.trim() !== '' ? text : undefined;
  };

  // A line longer than a block comes in pieces, last first. Its earliest passing piece is shown.
  let unfinished: { passing?: string } | undefined;

  for await (const { bytes, offset, startsLine } of blocksToSearch(log, filter, options.signal)) {
    options.signal?.throwIfAborted();
    const lines = linesIn(filter && !unfinished ? filter.candidates(bytes) : bytes);

    if (unfinished || !startsLine) {
      const piece = lines.findLast((line) => line !== '') ?? '';
      lines.length = Math.max(0, lines.lastIndexOf(piece));
      const passing = shown(piece) ?? unfinished?.passing;
      unfinished = startsLine ? undefined : { passing };
      if (startsLine && passing) keep(passing);
    }
    for (const line of lines.reverse()) {
      if (found.length >= options.lines) break;
      const text = shown(line);
      if (text) keep(text);
    }

    if (found.length >= options.lines) break;
    if (log.size - offset >= budget || (offset === 0 && log.cut)) {
      notes.add(`The search stopped after the last ${formatBytes(log.size - offset)}.`);
      break;
    }
  }

  const remarks = notes.size > 0 && { truncated: true as const, note: [...notes].join(' ') };
  return { file: log.name, format: log.format, lines: found.reverse(), ...remarks };
}

async function* blocksToSearch(
  log: Log,
  filter: LineFilter | undefined,
  signal: AbortSignal | undefined,
): AsyncGenerator<Block> {
  let path = log.size > WORTH_SIEVING_BYTES && log.size <= LOCAL_SEARCH_BYTES && log.localPath;

  for await (const block of blocksBackward(log)) {
    yield block;
    if (!path || !block.startsLine || log.size - block.offset < NEAR_END_BYTES) continue;

    const pattern = filter?.sievePattern();
    const rest = pattern && (await sieve(path, pattern, block.offset, signal));
    if (rest) return yield rest;
    path = false;
  }
}

/** Drops the spacing and nothing else: writing the value out again would round large ids. */
function compactJson(line: string): string {
  if (line.length > 100 * LONGEST_LINE) return line;
  try {
    JSON.parse(line);
  } catch {
    return line;
  }
  return line.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, '$1');
}

/** The start of a long line, or the part around `focus` when that lies beyond it. */
function excerpt(line: string, focus: number): string {
  const start = line.length > LONGEST_LINE && focus > LONGEST_LINE / 2 ? focus - 200 : 0;
  const end = start + LONGEST_LINE;
  const text = `${start > 0 ? '…' : ''}${line.slice(start, end)}${end < line.length ? '…' : ''}`;
  // A slice would keep its whole block in memory.
  return Buffer.from(text).toString();
}
