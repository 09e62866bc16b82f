// What a log gained just before a rotation may be left only in a compressed copy, and after several
// rotations there are whole copies that nobody has seen. Each rotation is noted, and its copies are
// gone through between looks.
import { crc32 } from 'node:zlib';
import { SECOND } from '../../../core/base/clock.ts';
import { encodingByBom, isBinary } from '../../../core/base/decoding.ts';
import { JeevesError } from '../../../core/base/errors.ts';
import { formatBytes } from '../../../core/base/text.ts';
import { findLogFiles, type LogFile } from '../files.ts';
import { linesIn } from '../log.ts';
import { unpack } from '../packed.ts';
import { isPacked, seriesOf } from '../series.ts';
import {
  continues,
  cursorAt,
  FILE,
  MARK_BYTES,
  type FileCursor,
  type Mark,
} from './file-cursor.ts';
import { bytesIn, limitsOf, startOfEvent } from './gaps.ts';
import type { NewLines, ReaderContext } from './reader.ts';
import { namesakesOf } from './rotation.ts';

/** The cursor that a rotation left behind. */
interface Rotation extends Pick<FileCursor, 'name' | 'offset' | 'mark' | 'writtenAt' | 'gaps'> {
  at: number;
  /** The names of the copies that have been gone through. */
  done: string[];
}

const ROTATION = 'rotation:';
/** How far the latest texts of a series have been read, so that no copy is read twice. */
const MARKS = 'marks:';
const MOST_MARKS = 12;
const MOST_COPIES = 50;
/** Unpacking more would hold up the live logs for seconds. */
const LARGEST_PACKED = 64 * 1024 * 1024;
/** A copy that is damaged may still be on its way. */
const AWAIT_PACKING_MS = 20 * SECOND;
const RETRY_MS = 2 * SECOND;
/** Some programs keep only the seconds of a file's time when they pack it. */
const TIME_SLACK_MS = SECOND;

export class Copies {
  readonly #context: ReaderContext;
  /** On the monotonic clock. Infinite while no rotation waits. */
  #dueAt: number;

  constructor(context: ReaderContext) {
    this.#context = context;
    this.#dueAt = context.cursors.startingWith(ROTATION).length > 0 ? -Infinity : Infinity;
  }

  get isDue(): boolean {
    return this.#context.clock.monotonic() >= this.#dueAt;
  }

  /** Notes that a cursor's file is gone or holds something else. */
  noteRotation({ name, offset, mark, writtenAt, gaps }: FileCursor): void {
    const at = this.#context.clock.now();
    const rotation: Rotation = { name, offset, mark, writtenAt, gaps, at, done: [] };
    this.#context.cursors.set(`${ROTATION}${at}:${name}`, rotation);
    this.noteRead(name, rotation);
    this.#dueAt = -Infinity;
  }

  noteRead(name: string, { offset, mark }: Mark): void {
    if (offset === 0) return;
    const marks = [...this.#marksOf(name), { offset, mark }].slice(-MOST_MARKS);
    this.#context.cursors.set(MARKS + seriesOf(name), marks);
  }

  forget(series: string): void {
    this.#context.cursors.set(MARKS + series, undefined);
  }

  /** Goes through one copy. `isFollowed` knows the files that are read anyway. */
  async readNext(isFollowed: (file: LogFile) => boolean, signal: AbortSignal): Promise<NewLines[]> {
    const { clock, cursors } = this.#context;
    const [first] = cursors.startingWith<Rotation>(ROTATION);
    if (!first) {
      this.#dueAt = Infinity;
      return [];
    }

    const [key, rotation] = first;
    const { name, gaps, done } = rotation;
    const copies = (await this.#copiesOf(rotation, signal)).filter((file) => !isFollowed(file));
    const copy = copies.find((file) => !done.includes(file.name));
    if (!copy || done.length >= MOST_COPIES) {
      cursors.set(key, undefined);
      const skipped = copy
        ? `It was rotated more than ${MOST_COPIES} times, and I left out the oldest copies.`
        : gaps &&
          `It was rotated or removed before I had read ${formatBytes(bytesIn(gaps))} of it.`;
      return skipped ? [{ source: name, lines: [], skipped }] : [];
    }

    let found: NewLines[] = [];
    try {
      if (isPacked(copy.name)) found = await this.#readPacked(copy, rotation, signal);
      else await this.#follow(copy, rotation);
    } catch (error) {
      if (!(error instanceof JeevesError) || error.code === 'BRIDGE_UNREACHABLE') throw error;
      const mayMend = error.code === 'BINARY_FILE' || error.code === 'FILE_NOT_FOUND';
      if (copy.modifiedAt > (rotation.writtenAt ?? Infinity)) {
        if (mayMend && Math.abs(clock.now() - rotation.at) < AWAIT_PACKING_MS) {
          this.#dueAt = clock.monotonic() + RETRY_MS;
          return [];
        }
        const skipped = `Its last lines before a rotation may be unread. ${error.message}`;
        found = [{ source: name, lines: [], skipped }];
      }
    }
    cursors.set(key, { ...rotation, done: [...done, copy.name] });
    return found;
  }

  /** Newest first. A file that is itself a copy, or is named after its day, only gains an ending. */
  async #copiesOf({ name, writtenAt = 0 }: Rotation, signal: AbortSignal): Promise<LogFile[]> {
    const { machines, project } = this.#context;
    const { files } = await findLogFiles(machines, project, namesakesOf(name), { signal });
    const names = new Set(files.map((file) => file.name));

    return files.filter((file) => {
      if (file.name === name || seriesOf(file.name) !== seriesOf(name)) return false;
      // `app.2.log` may be the log of another process.
      if (!isPacked(file.name)) return file.name.startsWith(name) && file.modifiedAt > writtenAt;
      const isBeingPacked = names.has(file.name.replace(/\.\w+$/, ''));
      const isOfIt = name === seriesOf(name) || file.name.startsWith(name);
      return isOfIt && !isBeingPacked && file.modifiedAt >= writtenAt - TIME_SLACK_MS;
    });
  }

  /** A plain copy gets a cursor, like a log that has been renamed. */
  async #follow(copy: LogFile, rotation: Rotation): Promise<void> {
    const { clock, cursors } = this.#context;
    let start = isUnseen(copy, rotation) ? 0 : undefined;
    for (const known of this.#marksOf(copy.name)) {
      if (await continues(copy, known)) start = Math.max(start ?? 0, known.offset);
    }
    if (start === undefined) return;
    const cursor = await cursorAt(copy, start);
    cursors.set(FILE + copy.identity, { ...cursor, rotatedAt: clock.now() });
  }

  async #readPacked(copy: LogFile, rotation: Rotation, signal: AbortSignal): Promise<NewLines[]> {
    if (rotation.offset > 0 && (await sizeInTrailer(copy)) === rotation.offset % 2 ** 32) return [];
    if (copy.size > LARGEST_PACKED) {
      const remedy = 'With delaycompress in logrotate, I can finish a log before it is packed.';
      throw new JeevesError('FILE_TOO_LARGE', `${copy.name} is too large to unpack. ${remedy}`);
    }

    const matched: number[] = [];
    const onPiece = matcherOf(this.#marksOf(copy.name), ({ offset }) => matched.push(offset));
    const endBytes = limitsOf(copy).look;
    const { size, head, end } = await unpack(copy, { endBytes, onPiece, signal });
    if (isBinary(head) || (matched.length === 0 && !isUnseen(copy, rotation))) return [];
    this.noteRead(copy.name, { offset: size, mark: crc32(end.subarray(-MARK_BYTES)) });

    const encoding = encodingByBom(head);
    const unread = size - Math.max(0, ...matched);
    const from = unread > end.length ? startOfEvent(end, encoding) : end.length - unread;
    const lines = await linesIn(end.subarray(from), encoding, this.#context.mask, signal);
    const skipped =
      unread > end.length
        ? `It was compressed before I had read it. Of ${copy.name} I read only the last ${formatBytes(endBytes)}.`
        : undefined;
    return [{ source: rotation.name, lines, writtenAt: copy.modifiedAt, skipped }];
  }

  #marksOf(name: string): Mark[] {
    return this.#context.cursors.get<Mark[]>(MARKS + seriesOf(name)) ?? [];
  }
}

/** Whether a copy that holds nothing known was written after the log was last seen. */
function isUnseen(
  { modifiedAt }: LogFile,
  { name, writtenAt = Infinity, offset }: Rotation,
): boolean {
  return modifiedAt > writtenAt && (offset === 0 || name === seriesOf(name));
}

/** gzip ends with the size of its text, which spares unpacking a copy that holds nothing new. */
async function sizeInTrailer({ source, path, name, size }: LogFile): Promise<number | undefined> {
  if (!name.endsWith('.gz') || size < 4) return undefined;
  const trailer = await source.read(path, size - 4, 4);
  return trailer.length === 4 ? trailer.readUInt32LE() : undefined;
}

/** Checks marks against a text that passes in pieces. */
function matcherOf(marks: Mark[], onMatch: (mark: Mark) => void) {
  let before: Buffer = Buffer.alloc(0);
  return (piece: Buffer, offset: number): void => {
    const upTo = (length: number): Buffer => {
      const own = piece.subarray(Math.max(0, length - MARK_BYTES), length);
      return Buffer.concat([before, own]).subarray(-MARK_BYTES);
    };
    for (const one of marks) {
      const length = one.offset - offset;
      if (length > 0 && length <= piece.length && crc32(upTo(length)) === one.mark) onMatch(one);
    }
    before = upTo(piece.length);
  };
}
