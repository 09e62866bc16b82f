// Reads on from a place in one file. Cursors are stored as JSON, so their fields keep their names.
import { crc32 } from 'node:zlib';
import { encodingByBom, HEAD_BYTES, isBinary, type Encoding } from '../../../core/base/decoding.ts';
import type { LogFile } from '../files.ts';
import { aligned, decodeLog, linesIn, pastLineEnd } from '../log.ts';
import { eventsIn } from '../patterns/events.ts';
import { isNamedAsLog } from '../series.ts';
import type { Joint } from './joining.ts';

/** A place in a text, by which the text is known again under any name. */
export interface Mark {
  offset: number;
  /** A checksum of the bytes before `offset`, which tells a file that grew from one rewritten. */
  mark: number;
}

/** A stretch of a file that waits to be read. Both offsets lie between events. */
export type Gap = [from: number, to: number];

export interface FileCursor extends Mark, Joint {
  name: string;
  /** The file as it was when all that follows `offset` had been dealt with. */
  stamp?: string;
  /** When the file had last been written to as the cursor moved, by its own machine's clock. */
  writtenAt?: number;
  /** What was passed over to reach the newest lines, oldest first. */
  gaps?: Gap[];
  /** Whether `offset` lies inside a line whose start has been dealt with. */
  midLine?: boolean;
  /** Whether it is a copy of another file, which may still be on its way to `offset`. */
  isCopy?: boolean;
  /** When the file left its pattern. It is followed for longer, for a writer that lags. */
  rotatedAt?: number;
  /** When the file vanished. The cursor is kept a while, in case a disk comes back. */
  goneAt?: number;
}

/** How the key of a file's cursor begins. The file's identity follows. */
export const FILE = 'file:';
export const MARK_BYTES = 256;
/** A line that is longer is judged by this much of it. */
const LONGEST_LINE = 4 * 1024 * 1024;

export function stampOfLog({ size, modifiedAt }: LogFile): string {
  return `${size}:${modifiedAt}`;
}

export async function cursorAt(file: LogFile, offset: number): Promise<FileCursor> {
  const stamp = offset === file.size ? stampOfLog(file) : undefined;
  const mark = await markAt(file, offset);
  return { name: file.name, offset, mark, stamp, writtenAt: file.modifiedAt };
}

export async function markAt({ source, path }: LogFile, offset: number): Promise<number> {
  const length = Math.min(MARK_BYTES, offset);
  return length === 0 ? 0 : crc32(await source.read(path, offset - length, length));
}

/** Whether a file still holds what has been read. */
export async function continues(file: LogFile, { offset, mark }: Mark): Promise<boolean> {
  return file.size >= offset && (await markAt(file, offset)) === mark;
}

/** Undefined for a binary file, whose bytes would raise false alerts. Junk does not make a log one. */
export async function encodingOf({ source, path, name }: LogFile): Promise<Encoding | undefined> {
  const head = await source.read(path, 0, HEAD_BYTES);
  return isBinary(head) && !isNamedAsLog(name) ? undefined : encodingByBom(head);
}

interface ReadOptions {
  encoding: Encoding;
  /** Whether the file has stood still, so that its last line may never be ended. */
  isStill: boolean;
  mask: (text: string) => string;
  signal: AbortSignal;
}

/** The lines up to the end of a file, and the cursor after them. Undefined if it has been replaced. */
export async function readOn(
  file: LogFile,
  cursor: FileCursor,
  { encoding, isStill, mask, signal }: ReadOptions,
): Promise<{ lines: string[]; cursor: FileCursor } | undefined> {
  const start = cursor.offset;
  const marked = Math.min(MARK_BYTES, start);
  const wanted = aligned(file.size - start, encoding);
  if (wanted === 0) return { lines: [], cursor };

  const withMark = await file.source.read(file.path, start - marked, marked + wanted);
  if (crc32(withMark.subarray(0, marked)) !== cursor.mark) return undefined;

  // A line with no end is taken when it is huge, or is an error that nothing follows.
  const bytes = withMark.subarray(marked);
  const whole = pastLineEnd(bytes, encoding, 'last');
  const rest = bytes.subarray(whole);
  const takesRest =
    rest.length >= LONGEST_LINE || (isStill && holdsError(decodeLog(rest, encoding)));
  const midLine = takesRest || (whole === 0 && cursor.midLine);
  const length = takesRest ? bytes.length : whole;

  const lines = await linesIn(bytes.subarray(0, length), encoding, mask, signal);
  if (cursor.midLine) lines.shift();

  const end = marked + length;
  const mark = crc32(withMark.subarray(Math.max(0, end - MARK_BYTES), end));
  return {
    lines,
    cursor: { ...cursor, offset: start + length, mark, midLine: midLine || undefined },
  };
}

function holdsError(line: string): boolean {
  return [...eventsIn([line])].some(({ level }) => level === 'error');
}
