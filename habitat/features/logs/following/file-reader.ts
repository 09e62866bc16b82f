// Follows every file that a project's patterns match. A file is known by its identity and not by
// its name, so one that is renamed goes on where it was, and its successor starts from the top.
import { DAY, MINUTE } from '../../../core/base/clock.ts';
import { codeOf, messageOf } from '../../../core/base/errors.ts';
import type { LogFile } from '../files.ts';
import type { Cursors } from './cursors.ts';
import { continues, cursorAt, readOn, stampOfLog, type FileCursor } from './file-cursor.ts';
import { FileList } from './file-list.ts';
import type { NewLines, Reader, ReaderContext } from './reader.ts';
import { findRotated, inheritedCursor, literalPattern } from './rotation.ts';

/** After a long absence, only this much of a file's end is read, so that new errors come soon. */
const LARGEST_BACKLOG = 256 * 1024 * 1024;
/** Read in one look, over all files. The rest waits for the next. */
const BYTES_A_LOOK = 8 * 1024 * 1024;
const FOLLOW_ROTATED_MS = 10 * MINUTE;
const REMEMBER_GONE_MS = DAY;

const FILE_FAULTS = ['PERMISSION_DENIED', 'NOT_A_FILE', 'OUTSIDE_ALLOWED_PATH', 'INVALID_INPUT'];

const FILE = 'file:';
const PATTERN = 'pattern:';

export class FileReader implements Reader {
  problems = new Map<string, string>();
  isBehind = false;

  readonly #context: ReaderContext;
  readonly #cursors: Cursors;
  readonly #list: FileList;
  /** Each file as it was at the last look. */
  #stamps = new Map<string, string>();
  #hasUnread = false;

  constructor(context: ReaderContext) {
    this.#context = context;
    this.#cursors = context.cursors;
    this.#list = new FileList(context);
  }

  get lastWrittenAt(): number | undefined {
    return this.#list.files[0]?.modifiedAt;
  }

  /** A few `stat` calls, which is all that an idle project costs. */
  isDue(): boolean {
    return this.#hasUnread || this.#list.isStale();
  }

  async read(signal: AbortSignal): Promise<NewLines[]> {
    const now = this.#context.clock.now();
    this.#hasUnread = false;
    const before = this.#cursors.startingWith<FileCursor>(FILE);
    const rotated = before.flatMap(([, { name, rotatedAt, goneAt }]) =>
      rotatedAt && !goneAt ? literalPattern(name) : [],
    );
    await this.#list.refresh(rotated, signal);
    this.problems = new Map(this.#list.problems);
    await this.#startNewPatterns();

    const files = new Map(this.#list.files.map((file) => [FILE + file.identity, file]));
    for (const [key, cursor] of before) {
      if (!files.has(key)) await this.#guarded(cursor.name, () => this.#trace(key, cursor, now));
    }

    const known = before.map(([, cursor]) => cursor);
    const found: NewLines[] = [];
    let budget = BYTES_A_LOOK;
    this.isBehind = false;
    for (const [key, file] of files) {
      await this.#guarded(file.name, async () => {
        const cursor = await this.#place(key, file, known, now);
        if (cursor) budget -= await this.#readFile(key, file, cursor, budget > 0, found);
      });
    }
    this.#stamps = new Map([...files].map(([key, file]) => [key, stampOfLog(file)]));
    return found;
  }

  /** The files that a new pattern matches start at their end, so that old lines raise no alert. */
  async #startNewPatterns(): Promise<void> {
    const { projectPath, logPatterns = [] } = this.#context.project;
    const keys = new Set<string>();

    for (const { pattern } of logPatterns) {
      const key = `${PATTERN}${projectPath}:${pattern}`;
      keys.add(key);
      if (this.#cursors.get(key) || this.problems.has(pattern)) continue;

      for (const file of this.#list.byPattern.get(pattern) ?? []) {
        const cursor = this.#cursors.get<FileCursor>(FILE + file.identity);
        if (cursor && !cursor.goneAt) continue;
        await this.#guarded(file.name, async () => {
          this.#cursors.set(FILE + file.identity, await cursorAt(file, file.size));
        });
      }
      const isUnread = (file: LogFile): boolean => this.problems.has(file.name);
      if (!this.#list.byPattern.get(pattern)?.some(isUnread)) this.#cursors.set(key, true);
    }
    this.#cursors.keepOnly(PATTERN, keys);
  }

  /** Looks for a file that no pattern matches any longer, in case it was rotated. */
  async #trace(key: string, cursor: FileCursor, now: number): Promise<void> {
    if (cursor.goneAt) {
      if (now - cursor.goneAt > REMEMBER_GONE_MS) this.#cursors.set(key, undefined);
      return;
    }

    const moved = await this.#followElsewhere(key, cursor, now);
    if (moved !== key) this.#cursors.set(key, { ...cursor, goneAt: now });
  }

  /** Moves a cursor to where its text now lives. Returns the key of that file. */
  async #followElsewhere(key: string, from: FileCursor, now: number): Promise<string | undefined> {
    const file = await findRotated(this.#context, key.slice(FILE.length), from);
    if (!file) return undefined;

    const newKey = FILE + file.identity;
    const isMatched = (this.#context.project.logPatterns ?? []).some(({ pattern }) =>
      this.#list.byPattern.get(pattern)?.some(({ name }) => name === file.name),
    );
    // A copy that the project's own patterns match finds its place when its turn comes.
    if (newKey === key || !isMatched) {
      const rotatedAt = from.rotatedAt ?? now;
      this.#cursors.set(newKey, { ...from, name: file.name, stamp: undefined, rotatedAt });
      this.#hasUnread = true;
    }
    return newKey;
  }

  /** Where to read a file from, or undefined when there is nothing to read. */
  async #place(
    key: string,
    file: LogFile,
    known: FileCursor[],
    now: number,
  ): Promise<FileCursor | undefined> {
    const cursor = this.#cursors.get<FileCursor>(key);
    if (cursor?.stamp === stampOfLog(file)) {
      const isFinished = now - (cursor.rotatedAt ?? now) > FOLLOW_ROTATED_MS;
      if (isFinished || cursor.goneAt || cursor.name !== file.name) {
        const goneAt = isFinished ? now : undefined;
        this.#cursors.set(key, { ...cursor, name: file.name, rotatedAt: undefined, goneAt });
      }
      return undefined;
    }

    if (cursor && !cursor.goneAt) {
      if (cursor.isCopy && file.size < cursor.offset) return undefined;
      if (await continues(file, cursor)) return cursor;
      // It was truncated, and what had not been read may live on in a copy.
      if ((await this.#followElsewhere(key, cursor, now)) === key) return undefined;
    }
    const inherited = await inheritedCursor(file, known, this.#list.files);
    return inherited ?? { name: file.name, offset: 0, mark: 0 };
  }

  /** Returns how many bytes it read. */
  async #readFile(
    key: string,
    file: LogFile,
    from: FileCursor,
    mayRead: boolean,
    found: NewLines[],
  ): Promise<number> {
    const stamp = stampOfLog(file);
    const lastStamp = this.#stamps.get(key);
    const isStill = lastStamp === stamp;
    const wasAtRest = !lastStamp || lastStamp === this.#cursors.get<FileCursor>(key)?.stamp;
    let cursor = from;

    // An even number of bytes is skipped, which keeps the pairs of UTF-16 together.
    const skipped = file.size - from.offset - LARGEST_BACKLOG;
    if (skipped > 0) {
      this.#context.logger.warn('A watch skipped a backlog', { log: file.name, bytes: skipped });
      cursor = {
        ...(await cursorAt(file, from.offset + 2 * Math.ceil(skipped / 2))),
        midLine: true,
      };
    }

    // A file that has only just begun to grow waits for one look, so that a burst is read as one.
    const start = cursor.offset;
    if (mayRead && (isStill || !wasAtRest) && start <= file.size) {
      const read = await readOn(file, cursor, { isStill, mask: this.#context.mask });
      if (read.lines.length > 0) found.push({ source: file.name, lines: read.lines });
      cursor = read.cursor;
    }

    this.#cursors.set(key, cursor);
    this.#hasUnread ||= cursor.stamp !== stamp;
    this.isBehind ||= file.size - cursor.offset > BYTES_A_LOOK;
    return cursor.offset - start;
  }

  /** One log that cannot be read does not stop the others. */
  async #guarded(name: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const code = codeOf(error) ?? '';
      if (code === 'FILE_NOT_FOUND') return;
      if (!FILE_FAULTS.includes(code)) throw error;
      this.problems.set(name, messageOf(error));
    }
  }
}
