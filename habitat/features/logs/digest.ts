import { clip } from '../../core/base/text.ts';
import { aligned, decodeLog, pastLineEnd, type Log } from './log.ts';
import { gapsOf, visitNewestLogs, type LogRequest } from './newest.ts';
import { sampleOf } from './patterns/events.ts';
import type { Level } from './patterns/levels.ts';
import { patternsOf, tallyEvents } from './patterns/tally.ts';
import { spanOf, sparkline, timeOf } from './patterns/times.ts';

export interface DigestOptions {
  /** `warn` takes errors too, and `all` takes lines that have no level. */
  level: 'error' | 'warn' | 'all';
  limit: number;
  now: number;
}

export interface Group {
  template: string;
  level: Level;
  count: number;
  /** The latest event, with its stack trace. */
  sample: string;
  /** Where its first and its latest event begin, counting from 1 at the start of the window. */
  firstLine: number;
  lastLine: number;
  file: string;
  lastSeen?: string;
  /** A sparkline over the window's span. */
  trend?: string;
}

/** The part of a log that a digest covers. */
export interface Window {
  file: string;
  lines: number;
  bytes: number;
  wholeLog: boolean;
  from?: string;
  to?: string;
}

interface Digest {
  /** Commonest first. */
  groups: Group[];
  totalGroups: number;
  windows: Window[];
  gaps: string[];
}

const WINDOW_BYTES = 16 * 1024 * 1024;
const COMMAND_LINES = 100_000;
const LONGEST_TEMPLATE = 300;
/** A sparkline has only a dozen bars, so a sample of this many events is enough to draw it. */
const MOST_TIMES = 2000;

/** Groups the end of each of a project's logs into patterns. */
export async function digestLogs(request: LogRequest, options: DigestOptions): Promise<Digest> {
  const visit = await visitNewestLogs(request, COMMAND_LINES, (log) =>
    digestLog(log, request, options),
  );
  const { results } = visit;
  return {
    groups: results
      .flatMap(({ groups }) => groups)
      .sort((a, b) => b.count - a.count)
      .slice(0, options.limit),
    totalGroups: results.reduce((sum, { total }) => sum + total, 0),
    windows: results.map(({ window }) => window),
    gaps: gapsOf(visit),
  };
}

async function digestLog(
  log: Log,
  { mask, signal }: LogRequest,
  { level: wanted, limit, now }: DigestOptions,
): Promise<{ groups: Group[]; total: number; window: Window }> {
  const bytes = await readWindow(log);
  const lines = mask(decodeLog(bytes, log.encoding)).split('\n');
  if (lines.at(-1) === '') lines.pop();

  const tallies = await tallyEvents(
    lines,
    ({ level }) => wanted === 'all' || level === 'error' || level === wanted,
    signal,
  );
  const patterns = (await patternsOf(tallies, signal)).sort(
    (a, b) => b.starts.length - a.starts.length || b.latest.first - a.latest.first,
  );

  const span = spanOf(lines, now);
  const timeAt = (line: number): number | undefined => timeOf(lines[line] ?? '', now);
  const groups = patterns.slice(0, limit).map(({ template, level, starts, earliest, latest }) => {
    const lastSeen = timeAt(latest.first);
    const times = span ? thinned(starts).flatMap((line) => timeAt(line) ?? []) : [];
    return {
      template: clip(template, LONGEST_TEMPLATE),
      level,
      count: starts.length,
      sample: sampleOf(lines, latest),
      firstLine: earliest.first + 1,
      lastLine: latest.first + 1,
      file: log.name,
      ...(lastSeen !== undefined && { lastSeen: iso(lastSeen) }),
      ...(span && times.length > 0 && { trend: sparkline(times, span) }),
    };
  });

  const window = {
    file: log.name,
    lines: lines.length,
    bytes: bytes.length,
    wholeLog: !log.cut && log.size <= WINDOW_BYTES,
    ...(span && { from: iso(span.from), to: iso(span.to) }),
  };
  return { groups, total: patterns.length, window };
}

/** The end of a log, from the start of a line. */
async function readWindow(log: Log): Promise<Buffer> {
  const end = aligned(log.size, log.encoding);
  const start = Math.max(0, end - WINDOW_BYTES);
  const bytes = await log.read(start, end - start);
  return start === 0 ? bytes : bytes.subarray(pastLineEnd(bytes, log.encoding, 'first'));
}

function thinned(starts: number[]): number[] {
  const step = Math.ceil(starts.length / MOST_TIMES);
  return starts.filter((_line, index) => index % step === 0);
}

function iso(time: number): string {
  return new Date(time).toISOString();
}
