// Where each file is read from. A file is known by its identity and not by its name, so one that is
// renamed goes on where it was, and its successor starts from the top.
import { DAY, MINUTE } from '../../../core/base/clock.ts';
import type { LogFile } from '../files.ts';
import { seriesOf } from '../series.ts';
import type { Copies } from './copies.ts';
import type { Cursors } from './cursors.ts';
import { continues, cursorAt, FILE, stampOfLog, type FileCursor } from './file-cursor.ts';
import type { FileList } from './file-list.ts';
import type { NewLines, ReaderContext } from './reader.ts';
import { findRotated, inheritedCursor, isNamedAfter } from './rotation.ts';

const FOLLOW_ROTATED_MS = 10 * MINUTE;
const REMEMBER_GONE_MS = DAY;

/** It lasts for one look. */
export class Places {
  /** The lines that were held back for a file which has since been replaced. */
  readonly released: NewLines[] = [];
  /** Whether a cursor has moved to a file that only the next look will list. */
  hasMoved = false;

  readonly #context: ReaderContext;
  readonly #cursors: Cursors;
  readonly #list: FileList;
  readonly #copies: Copies;
  readonly #known: FileCursor[];
  readonly #now: number;

  constructor(context: ReaderContext, list: FileList, copies: Copies) {
    this.#context = context;
    this.#cursors = context.cursors;
    this.#list = list;
    this.#copies = copies;
    this.#known = context.cursors.startingWith<FileCursor>(FILE).map(([, cursor]) => cursor);
    this.#now = context.clock.now();
  }

  /** For a file of a new pattern: its end, so that old lines raise no alert, unless it has a place. */
  async start(file: LogFile): Promise<void> {
    const key = FILE + file.identity;
    const cursor = this.#cursors.get<FileCursor>(key);
    if (cursor && !cursor.goneAt) return;

    const isBack = cursor?.name === file.name && (await continues(file, cursor));
    const start = isBack ? { ...cursor, goneAt: undefined } : await cursorAt(file, file.size);
    this.#cursors.set(key, start);
  }

  /** Looks for a file that no pattern matches any longer, in case it was rotated. */
  async trace(key: string, cursor: FileCursor): Promise<void> {
    if (!cursor.goneAt) {
      if (!(await this.#handOver(key, cursor))) this.#retire(key, cursor);
    } else if (this.#now - cursor.goneAt > REMEMBER_GONE_MS && this.#list.files.length > 0) {
      this.#cursors.set(key, undefined);
      const series = seriesOf(cursor.name);
      const isLive = this.#list.files.some(({ name }) => seriesOf(name) === series);
      if (!isLive) this.#copies.forget(series);
    }
  }

  /** Sets a file's cursor to where it is to be read from. False when there is nothing to read. */
  async place(file: LogFile): Promise<boolean> {
    const key = FILE + file.identity;
    const cursor = this.#cursors.get<FileCursor>(key);
    if (cursor?.stamp === stampOfLog(file)) {
      if (this.#isFinished(file, cursor)) {
        this.#copies.noteRead(file.name, cursor);
        this.#retire(key, cursor);
      } else if (cursor.goneAt || cursor.name !== file.name) {
        this.#cursors.set(key, { ...cursor, name: file.name, goneAt: undefined });
      }
      return false;
    }

    if (cursor && !cursor.goneAt) {
      if (cursor.isCopy && file.size < cursor.offset) return false;
      // An empty log shows no sign of having been written to, copied and emptied again.
      const wasEmpty = cursor.offset === 0 && cursor.stamp !== undefined;
      if (wasEmpty) this.#copies.noteRotation(cursor);
      if (await continues(file, cursor)) return true;
      if (await this.#handOver(key, cursor)) return false;
    }
    const inherited = await inheritedCursor(file, this.#known, this.#list.files);
    this.#cursors.set(key, inherited ?? (await cursorAt(file, 0)));
    return true;
  }

  /** A program that is never told of a rotation goes on writing to the old file, for good. */
  #isFinished(file: LogFile, { rotatedAt = this.#now, gaps }: FileCursor): boolean {
    if (gaps || this.#now - rotatedAt <= FOLLOW_ROTATED_MS) return false;
    return this.#list.files.some(
      ({ name, size, modifiedAt }) =>
        isNamedAfter(file.name, name) && size > 0 && modifiedAt >= file.modifiedAt,
    );
  }

  #retire(key: string, { name, offset, mark, stamp, writtenAt }: FileCursor): void {
    this.#cursors.set(key, { name, offset, mark, stamp, writtenAt, goneAt: this.#now });
  }

  /** Moves a cursor to where its text now lives. True when that is the same file, renamed. */
  async #handOver(key: string, from: FileCursor): Promise<boolean> {
    const file = await findRotated(this.#context, key.slice(FILE.length), from);
    const isRenamed = file !== undefined && FILE + file.identity === key;
    this.#copies.noteRotation(file ? { ...from, gaps: undefined } : from);
    if (from.held && !isRenamed) {
      this.released.push({ source: from.name, lines: from.held.split('\n') });
    }
    if (!file) return false;

    // A copy that the project's own patterns match may have found its place already.
    const own = isRenamed ? undefined : this.#cursors.get<FileCursor>(FILE + file.identity);
    const hasPlace = own?.name === file.name && !own.goneAt && own.offset >= from.offset;
    this.#cursors.set(FILE + file.identity, {
      ...(hasPlace ? own : { ...from, held: isRenamed ? from.held : undefined, stamp: undefined }),
      name: file.name,
      gaps: from.gaps,
      rotatedAt: this.#list.isOwn(file) ? undefined : (from.rotatedAt ?? this.#now),
    });
    this.hasMoved = true;
    return isRenamed;
  }
}
