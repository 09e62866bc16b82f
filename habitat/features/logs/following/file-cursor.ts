// Reads on from a place in one file. Cursors are stored as JSON, so their fields keep their names.
import { crc32 } from 'node:zlib';
import { encodingByBom, HEAD_BYTES, isBinary } from '../../../core/base/decoding.ts';
import type { LogFile } from '../files.ts';
import { aligned, decodeLog, pastLineEnd } from '../log.ts';
import { eventsIn } from '../patterns/events.ts';

export interface FileCursor {
  name: string;
  offset: number;
  /** A checksum of the bytes before `offset`, which tells a file that grew from one rewritten. */
  mark: number;
  /** The file as it was when all of it had been dealt with. */
  stamp?: string;
  /** The last event read, which more lines may yet join. */
  held?: string;
  /** Whether `offset` lies inside a line whose start has been dealt with. */
  midLine?: boolean;
  /** Whether it is a copy of another file, which may still be on its way to `offset`. */
  isCopy?: boolean;
  /** When the file left its pattern. It is followed a little longer, for a writer that lags. */
  rotatedAt?: number;
  /** When the file vanished. The cursor is kept a while, in case a disk comes back. */
  goneAt?: number;
}

export const MARK_BYTES = 256;
const BYTES_AT_ONCE = 4 * 1024 * 1024;
const LONGEST_HELD = 64 * 1024;
const LINES_LOOKED_BACK = 300;

export function stampOfLog({ size, modifiedAt }: LogFile): string {
  return `${size}:${modifiedAt}`;
}

export async function cursorAt(file: LogFile, offset: number): Promise<FileCursor> {
  const stamp = offset === file.size ? stampOfLog(file) : undefined;
  return { name: file.name, offset, mark: await markAt(file, offset), stamp };
}

export async function markAt({ source, path }: LogFile, offset: number): Promise<number> {
  const length = Math.min(MARK_BYTES, offset);
  return length === 0 ? 0 : crc32(await source.read(path, offset - length, length));
}

/** Whether a file still holds what the cursor has read. */
export async function continues(file: LogFile, { offset, mark }: FileCursor): Promise<boolean> {
  return file.size >= offset && (await markAt(file, offset)) === mark;
}

interface ReadOptions {
  /** Whether the file has stood still since the last look, so that its last event is complete. */
  isStill: boolean;
  mask: (text: string) => string;
}

/** The next complete events of a file, and the cursor after them. */
export async function readOn(
  file: LogFile,
  cursor: FileCursor,
  { isStill, mask }: ReadOptions,
): Promise<{ lines: string[]; cursor: FileCursor }> {
  const head = await file.source.read(file.path, 0, HEAD_BYTES);
  // A rotated log that has been compressed is passed over, since its bytes would raise false alerts.
  if (isBinary(head)) {
    return { lines: [], cursor: { ...cursor, ...(await cursorAt(file, file.size)) } };
  }

  const encoding = encodingByBom(head);
  const start = cursor.offset;
  const marked = Math.min(MARK_BYTES, start);
  const wanted = aligned(Math.min(BYTES_AT_ONCE, file.size - start), encoding);
  const withMark = await file.source.read(file.path, start - marked, marked + wanted);
  // The file was replaced a moment ago. The next look will see that.
  if (crc32(withMark.subarray(0, marked)) !== cursor.mark) return { lines: [], cursor };

  const bytes = withMark.subarray(marked);
  const isFinal = isStill && wanted < BYTES_AT_ONCE;

  // A line with no end is taken when it fills the read, or is an error that nothing follows.
  let length = pastLineEnd(bytes, encoding, 'last');
  const takesRest = isFinal
    ? holdsError(decodeLog(bytes.subarray(length), encoding))
    : length === 0 && wanted === BYTES_AT_ONCE;
  const midLine = takesRest || (length === 0 && cursor.midLine);
  if (takesRest) length = bytes.length;

  const lines = mask(decodeLog(bytes.subarray(0, length), encoding)).split('\n');
  if (lines.at(-1) === '') lines.pop();
  if (cursor.midLine) lines.shift();
  const all = [...(cursor.held?.split('\n') ?? []), ...lines];
  const held = isFinal ? [] : all.splice(startOfOpenEvent(all));

  const end = marked + length;
  return {
    lines: all,
    cursor: {
      name: file.name,
      rotatedAt: cursor.rotatedAt,
      offset: start + length,
      mark: crc32(withMark.subarray(Math.max(0, end - MARK_BYTES), end)),
      stamp: isFinal ? stampOfLog(file) : undefined,
      held: held.join('\n') || undefined,
      midLine: midLine || undefined,
    },
  };
}

function holdsError(line: string): boolean {
  return [...eventsIn([line])].some(({ level }) => level === 'error');
}

/** Where the last event begins, if it is one that a stack trace may still join. */
function startOfOpenEvent(lines: string[]): number {
  const from = Math.max(0, lines.length - LINES_LOOKED_BACK);
  const last = [...eventsIn(lines.slice(from))].at(-1);
  if (last?.level !== 'error' && last?.level !== 'warn') return lines.length;

  const isHuge = lines.slice(from + last.first).join('').length > LONGEST_HELD;
  return isHuge ? lines.length : from + last.first;
}
