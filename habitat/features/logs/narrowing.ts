// Finds the part of a log that was written in a period. A log is in the order of its times, near
// enough, so it is searched by halves and a period costs the same in a file of any size.
import type { Period } from '../../core/base/period.ts';
import { aligned, decodeLog, pastLineEnd, type Log } from './log.ts';
import { timeReader } from './patterns/times.ts';

/** When a line says that it was written. */
type TimeOf = (line: string) => number | undefined;

interface TimedLine {
  offset: number;
  time: number;
}

const BLOCK_BYTES = 32 * 1024;
/** A stack trace or a dump has no times, so a search looks this far on for some. */
const MOST_BLOCKS = 32;

/** The lines of a period, as a log of their own. A line with no time goes with the one before it. */
export async function narrow(log: Log, { since, until }: Period, now: number): Promise<Log> {
  const end = aligned(log.size, log.encoding);
  const lastBlock = aligned(Math.max(0, end - BLOCK_BYTES), log.encoding);
  const lastLines = decodeLog(await log.read(lastBlock, end - lastBlock), log.encoding).split('\n');
  const when = timeReader(lastLines, { now, writtenAt: log.modifiedAt });
  const nearEnd = aligned(Math.max(0, end - MOST_BLOCKS * BLOCK_BYTES), log.encoding);
  const hasTimes =
    (await timesFrom(log, 0, when)).length > 0 || (await timesFrom(log, nearEnd, when)).length > 0;
  if (!hasTimes) {
    const isBefore = since !== undefined && (log.modifiedAt ?? Infinity) < since;
    return isBefore ? { ...log, size: 0, cut: false } : { ...log, isUndated: end > 0 };
  }

  const from = since === undefined ? 0 : await startOfFirst(log, when, (time) => time >= since);
  const to = until === undefined ? end : await startOfFirst(log, when, (time) => time > until);
  const size = Math.max(0, to - from);
  const [first] = await timesFrom(log, 0, when);
  return {
    ...log,
    size,
    cut: log.cut && from <= (first?.offset ?? 0),
    localPath: from === 0 ? log.localPath : undefined,
    read: (offset, length, scratch) =>
      log.read(from + offset, Math.min(length, size - offset), scratch),
  };
}

/** The offset of the first line whose time is late enough, or the end of the log. */
async function startOfFirst(
  log: Log,
  when: TimeOf,
  isLate: (time: number) => boolean,
): Promise<number> {
  const end = aligned(log.size, log.encoding);
  let [low, high] = [0, end];
  while (high - low > BLOCK_BYTES) {
    const middle = aligned(Math.floor((low + high) / 2), log.encoding);
    const lines = await timesFrom(log, middle, when);
    // The majority decides, since a message can quote a date of its own.
    if (lines.filter(({ time }) => isLate(time)).length * 2 >= lines.length) high = middle;
    else low = middle;
  }

  for (let offset = low; offset < end; offset += BLOCK_BYTES) {
    const lines = await timesIn(log, offset, when);
    const late = lines.find(({ time }) => isLate(time));
    if (late) return late.offset;
    if (offset > high + MOST_BLOCKS * BLOCK_BYTES) return high;
  }
  return end;
}

/** Those of the first block from `start` on that has any. */
async function timesFrom(log: Log, start: number, when: TimeOf): Promise<TimedLine[]> {
  const end = Math.min(log.size, start + MOST_BLOCKS * BLOCK_BYTES);
  for (let offset = start; offset < end; offset += BLOCK_BYTES) {
    const lines = await timesIn(log, offset, when);
    if (lines.length > 0) return lines;
  }
  return [];
}

/** The lines that begin in one block. More is read, so that the last of them shows its time too. */
async function timesIn(log: Log, start: number, when: TimeOf): Promise<TimedLine[]> {
  const bytes = await log.read(start, Math.min(BLOCK_BYTES + 4096, log.size - start));
  const lengthAt = (at: number): number =>
    pastLineEnd(bytes.subarray(at), log.encoding, 'first') || bytes.length - at;

  const lines: TimedLine[] = [];
  for (let at = start === 0 ? 0 : lengthAt(0); at <= BLOCK_BYTES && at < bytes.length;) {
    const length = lengthAt(at);
    const time = when(decodeLog(bytes.subarray(at, at + length), log.encoding));
    if (time !== undefined) lines.push({ offset: start + at, time });
    at += length;
  }
  return lines;
}
