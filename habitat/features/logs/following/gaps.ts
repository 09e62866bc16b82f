// A live error never waits for a backlog. A cursor that is far behind leaps to the newest lines and
// leaves a gap, which is read between looks, from its newest end.
import type { Encoding } from '../../../core/base/decoding.ts';
import { formatBytes } from '../../../core/base/text.ts';
import type { LogFile } from '../files.ts';
import { aligned, decodeLog, linesIn, pastLineEnd } from '../log.ts';
import { eventsIn } from '../patterns/events.ts';
import { continues, markAt, type FileCursor, type Gap } from './file-cursor.ts';

const MB = 1024 * 1024;
/** What one look reads of all a project's files, of a gap in one go, and of a file's gaps in all. */
const LOCAL_LIMITS = { look: 16 * MB, slice: 2 * MB, backlog: 1024 * MB };
const LINK_LIMITS = { look: 4 * MB, slice: MB, backlog: 256 * MB };
const MOST_GAPS = 1000;

const PROBE_BYTES = 64 * 1024;
const PROBE_LINES = 400;

export function limitsOf({ source }: LogFile): typeof LOCAL_LIMITS {
  return source.hasLink ? LINK_LIMITS : LOCAL_LIMITS;
}

export function bytesIn(gaps: Gap[] = []): number {
  return gaps.reduce((sum, [from, to]) => sum + to - from, 0);
}

/** Moves a cursor to about `bytes` before the end. `skipped` tells what will never be read. */
export async function leap(
  file: LogFile,
  cursor: FileCursor,
  bytes: number,
  encoding: Encoding,
): Promise<{ cursor: FileCursor; skipped?: string }> {
  const near = aligned(file.size - bytes, encoding);
  const lead = startOfEvent(await file.source.read(file.path, near, PROBE_BYTES), encoding);
  const offset = near + lead;
  const from = aligned(await pastHole(file, cursor.offset, offset), encoding);

  const all: Gap[] = [...(cursor.gaps ?? []), [from, offset]];
  const { backlog } = limitsOf(file);
  const gaps = newestOf(all.slice(-MOST_GAPS), backlog);
  const lost = bytesIn(all) - bytesIn(gaps);
  const mark = await markAt(file, offset);
  return {
    cursor: { ...cursor, offset, mark, gaps, midLine: undefined },
    skipped:
      lost > 0
        ? `I fell more than ${formatBytes(backlog)} behind, and left out the oldest ${formatBytes(lost)}.`
        : undefined,
  };
}

/** The newest slice of a cursor's gaps, and the gaps that are left. Undefined if the file has been replaced. */
export async function readGap(
  file: LogFile,
  cursor: FileCursor,
  options: { encoding: Encoding; mask: (text: string) => string; signal: AbortSignal },
): Promise<{ lines: string[]; gaps?: Gap[] } | undefined> {
  const { encoding, mask, signal } = options;
  const gaps = [...(cursor.gaps ?? [])];
  const [from, to] = gaps.pop() ?? [0, 0];
  const near = Math.max(from, to - limitsOf(file).slice);
  const bytes = await file.source.read(file.path, near, to - near);
  if (!(await continues(file, cursor))) return undefined;

  const lead = near > from ? startOfEvent(bytes, encoding) : 0;
  if (near > from) gaps.push([from, near + lead]);
  const lines = await linesIn(bytes.subarray(lead), encoding, mask, signal);
  return { lines, gaps: gaps.length > 0 ? gaps : undefined };
}

/**
 * An offset near the top of some bytes at which an event begins, or 0 if no line does. The first
 * lines may be the middle of a stack trace, so an event is taken from further down.
 */
export function startOfEvent(bytes: Buffer, encoding: Encoding): number {
  const starts: number[] = [];
  const lines: string[] = [];
  let start = pastLineEnd(bytes, encoding, 'first');
  while (start > 0 && start < bytes.length && lines.length < PROBE_LINES) {
    const end = start + (pastLineEnd(bytes.subarray(start), encoding, 'first') || bytes.length);
    starts.push(start);
    lines.push(decodeLog(bytes.subarray(start, end), encoding).trimEnd());
    start = end;
  }
  const events = [...eventsIn(lines)];
  return starts[events[Math.floor(events.length / 2)]?.first ?? 0] ?? 0;
}

/** A program that does not append goes on at its old offset after a truncation, behind a run of NULs. */
async function pastHole({ source, path }: LogFile, from: number, to: number): Promise<number> {
  const isHole = async (offset: number): Promise<boolean> =>
    (await source.read(path, offset, PROBE_BYTES)).every((byte) => byte === 0);
  if (from > 0 || !(await isHole(0))) return from;

  let [low, high] = [0, to];
  while (high - low > PROBE_BYTES) {
    const middle = Math.floor((low + high) / 2);
    if (await isHole(middle)) low = middle;
    else high = middle;
  }
  return low;
}

function newestOf(gaps: Gap[], bytes: number): Gap[] {
  const kept: Gap[] = [];
  let room = bytes;
  for (const [from, to] of gaps.toReversed()) {
    if (room > 0) kept.unshift([Math.max(from, to - room), to]);
    room -= to - from;
  }
  return kept;
}
