// Follows every file that a project's patterns match.
import type { Encoding } from '../../../core/base/decoding.ts';
import { codeOf, messageOf } from '../../../core/base/errors.ts';
import type { LogFile } from '../files.ts';
import { fairShare } from '../shares.ts';
import { Copies } from './copies.ts';
import type { Cursors } from './cursors.ts';
import { cursorAt, encodingOf, FILE, readOn, stampOfLog, type FileCursor } from './file-cursor.ts';
import { FileList } from './file-list.ts';
import { leap, limitsOf, readGap } from './gaps.ts';
import { join } from './joining.ts';
import { Places } from './places.ts';
import type { NewLines, Reader, ReaderContext } from './reader.ts';
import { literalPattern } from './rotation.ts';

/** However many files have grown, this much of the end of each is read at once. */
const LEAST_SHARE = 128 * 1024;
const FILE_FAULTS = ['PERMISSION_DENIED', 'NOT_A_FILE', 'OUTSIDE_ALLOWED_PATH', 'INVALID_INPUT'];
const PATTERN = 'pattern:';

export class FileReader implements Reader {
  problems = new Map<string, string>();

  readonly #context: ReaderContext;
  readonly #cursors: Cursors;
  readonly #list: FileList;
  readonly #copies: Copies;
  readonly #encodings = new WeakMap<LogFile, Encoding | undefined>();
  /** Each file as it was at the last look. */
  #stamps = new Map<string, string>();
  #hasUnread = false;
  /** The files whose gaps can be read, newest first. */
  #gapped: LogFile[] = [];

  constructor(context: ReaderContext) {
    this.#context = context;
    this.#cursors = context.cursors;
    this.#list = new FileList(context);
    this.#copies = new Copies(context);
  }

  get lastWrittenAt(): number | undefined {
    return this.#list.files[0]?.modifiedAt;
  }

  get isBehind(): boolean {
    return this.#gapped.length > 0 || this.#copies.isDue;
  }

  /** A few `stat` calls, which is all that an idle project costs. */
  isDue(): boolean {
    return this.#hasUnread || this.isBehind || this.#list.isStale();
  }

  async read(signal: AbortSignal): Promise<NewLines[]> {
    const before = this.#cursors.startingWith<FileCursor>(FILE);
    const rotated = before.flatMap(([, { name, rotatedAt, goneAt }]) =>
      rotatedAt && !goneAt ? literalPattern(name) : [],
    );
    const hasNews = await this.#list.refresh(rotated, this.#hasUnread, signal);
    if (!hasNews && !this.#hasUnread) return [];
    this.problems = new Map(this.#list.problems);

    const places = new Places(this.#context, this.#list, this.#copies);
    const files = new Map(this.#list.files.map((file) => [FILE + file.identity, file]));
    await this.#startNewPatterns(places);
    for (const [key, cursor] of before) {
      if (!files.has(key)) await this.#guarded(cursor.name, () => places.trace(key, cursor));
    }
    const grown: LogFile[] = [];
    for (const file of files.values()) {
      if (await this.#guarded(file.name, () => places.place(file))) grown.push(file);
    }

    this.#hasUnread = places.hasMoved;
    const found = places.released;
    const sizes = grown.map((file) => file.size - this.#cursorOf(file).offset);
    for (const file of grown) {
      const share = Math.max(LEAST_SHARE, fairShare(sizes, limitsOf(file).look));
      const read = await this.#guarded(file.name, () => this.#readFile(file, share, signal));
      if (read && (read.lines.length > 0 || read.skipped)) found.push(read);
    }

    this.#stamps = new Map([...files].map(([key, file]) => [key, stampOfLog(file)]));
    this.#gapped = [...files].flatMap(([key, file]) =>
      this.#cursors.get<FileCursor>(key)?.gaps ? file : [],
    );
    return found;
  }

  async catchUp(signal: AbortSignal): Promise<NewLines[]> {
    if (this.#copies.isDue) {
      this.#hasUnread = true;
      return this.#copies.readNext((file) => this.#isFollowed(file), signal);
    }

    const file = this.#gapped.shift();
    const read = file && (await this.#guarded(file.name, () => this.#readGap(file, signal)));
    return read ? [read] : [];
  }

  #cursorOf({ identity }: LogFile): FileCursor {
    return this.#cursors.get(FILE + identity) as FileCursor;
  }

  /** Over a link, reading the head each time would cost more than the new lines do. */
  async #encodingOf(file: LogFile): Promise<Encoding | undefined> {
    const known = this.#cursorOf(file).offset > 0 ? this.#encodings.get(file) : undefined;
    const encoding = known ?? (await encodingOf(file));
    this.#encodings.set(file, encoding);
    return encoding;
  }

  #isFollowed(file: LogFile): boolean {
    const cursor = this.#cursors.get<FileCursor>(FILE + file.identity);
    return this.#list.isOwn(file) || (cursor?.name === file.name && !cursor.goneAt);
  }

  async #startNewPatterns(places: Places): Promise<void> {
    const { projectPath, logPatterns = [] } = this.#context.project;
    const keys = new Set<string>();

    for (const { pattern } of logPatterns) {
      const key = `${PATTERN}${projectPath}:${pattern}`;
      keys.add(key);
      if (this.#cursors.get(key) || this.#list.outOfReach.has(pattern)) continue;

      const files = this.#list.byPattern.get(pattern) ?? [];
      for (const file of files) await this.#guarded(file.name, () => places.start(file));
      if (!files.some(({ name }) => this.problems.has(name))) this.#cursors.set(key, true);
    }
    this.#cursors.keepOnly(PATTERN, keys);
  }

  /** Reads to the end of a file, and leaves a gap if that is more than its share of the look. */
  async #readFile(
    file: LogFile,
    share: number,
    signal: AbortSignal,
  ): Promise<NewLines | undefined> {
    const { clock, mask } = this.#context;
    const key = FILE + file.identity;
    const from = this.#cursorOf(file);
    const stamp = stampOfLog(file);
    if (from.offset > file.size) return undefined;

    const encoding = await this.#encodingOf(file);
    if (!encoding) {
      this.#cursors.set(key, { ...(await cursorAt(file, file.size)), rotatedAt: from.rotatedAt });
      return undefined;
    }

    const tail = Math.min(share, limitsOf(file).slice);
    const isFarBehind = file.size - from.offset > share;
    const start = isFarBehind ? await leap(file, from, tail, encoding) : { cursor: from };
    const lastStamp = this.#stamps.get(key);
    const isStill = lastStamp === stamp || this.#list.hasRested(file);
    const read = await readOn(file, start.cursor, { encoding, isStill, mask, signal });
    this.#hasUnread ||= !read;
    if (!read) return undefined;

    const wasAtRest = !lastStamp || lastStamp === from.stamp;
    const pace = isStill ? 'still' : wasAtRest ? 'burst' : 'growing';
    const { lines, joint } = join(from, read.lines, pace, clock.now());
    const isDone = isStill && !joint.held;
    this.#hasUnread ||= !isDone;
    this.#cursors.set(key, {
      ...read.cursor,
      ...joint,
      name: file.name,
      isCopy: undefined,
      stamp: isDone ? stamp : undefined,
      writtenAt: file.modifiedAt,
    });
    return { source: file.name, lines, writtenAt: file.modifiedAt, skipped: start.skipped };
  }

  async #readGap(file: LogFile, signal: AbortSignal): Promise<NewLines | undefined> {
    const cursor = this.#cursorOf(file);
    const encoding = (await this.#encodingOf(file)) ?? 'utf-8';
    const read = await readGap(file, cursor, { encoding, mask: this.#context.mask, signal });
    if (!read) return undefined;

    this.#cursors.set(FILE + file.identity, { ...cursor, gaps: read.gaps });
    if (read.gaps) this.#gapped.push(file);
    return { source: file.name, lines: read.lines };
  }

  /** One log that cannot be read does not stop the others. */
  async #guarded<T>(name: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      const code = codeOf(error) ?? '';
      if (code === 'FILE_NOT_FOUND') return undefined;
      if (!FILE_FAULTS.includes(code)) throw error;
      this.problems.set(name, messageOf(error));
      return undefined;
    }
  }
}
