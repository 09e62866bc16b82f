import { appendFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Clock } from '../base/clock.ts';
import { codeOf, explainStorageError, JeevesError } from '../base/errors.ts';
import { makePrivateFolder, PRIVATE_FILE, stampOf, writeFileAtomic } from '../base/files.ts';
import type { Logger } from '../base/logger.ts';
import { clip } from '../base/text.ts';
import { parseEntry, SESSION_FORMAT, textOf, type Entry } from './entries.ts';
import { originOf, readMeta, writeMeta, type SessionMeta } from './session-meta.ts';
import { flushFile, linesFromEnd, mendLastLine, TRANSCRIPT_FILE } from './transcript.ts';

export interface SessionContext {
  clock: Clock;
  logger: Logger;
  /** Called before each durable write, as for the database. */
  beforeWrite?: () => void;
}

export type NewEntry = Omit<Entry, 'timestamp' | 'message'> & {
  content: Entry['message']['content'];
};

/**
 * One conversation's history. The file is only ever appended to, and only the part since the last
 * compaction is held in memory. One turn at a time may use it.
 */
export class Session {
  readonly id: string;
  readonly folder: string;
  /** The latest compaction. */
  summary: Entry | undefined;
  /** What the summary does not cover, oldest first. */
  entries: Entry[] = [];

  readonly #path: string;
  readonly #context: SessionContext;
  #stamp: string | undefined;
  #meta: Partial<SessionMeta> = {};
  #endIsSound = false;

  constructor(folder: string, context: SessionContext) {
    this.id = basename(folder);
    this.folder = folder;
    this.#path = join(folder, TRANSCRIPT_FILE);
    this.#context = context;
  }

  /** Catches up with the file, which another process may have added to, or a person deleted. */
  refresh(): void {
    const stamp = stampOf(this.#path);
    if (stamp === this.#stamp) return;

    try {
      this.#meta = readMeta(this.folder);
      this.#loadSinceCompaction();
    } catch (error) {
      if (error instanceof JeevesError || !codeOf(error)) throw error;
      const message =
        `Cannot read ${this.#path} (${codeOf(error)}). ` +
        'Check its owner and permissions, or start afresh with /reset.';
      throw new JeevesError('STORAGE_FAILED', message, { cause: error });
    }
    this.#endIsSound = false;
    this.#stamp = stamp;
  }

  append({ content, ...fields }: NewEntry): Entry {
    const entry: Entry = {
      formatVersion: SESSION_FORMAT,
      ...fields,
      timestamp: new Date(this.#context.clock.now()).toISOString(),
      message: { role: fields.type, content },
    };

    this.#write(() => {
      // A person may have edited or deleted the file in mid-turn. The next refresh then reads it anew.
      const isAsKnown = stampOf(this.#path) === this.#stamp;
      if (!isAsKnown) this.#meta = readMeta(this.folder);
      if (!isAsKnown || !this.#endIsSound) {
        makePrivateFolder(this.folder);
        mendLastLine(this.#path);
      }
      this.#endIsSound = false;
      appendFileSync(this.#path, `${JSON.stringify(entry)}\n`, { mode: PRIVATE_FILE });
      this.#endIsSound = true;
      if (isAsKnown) this.#stamp = stampOf(this.#path);
    });

    if (entry.compaction) this.#applyCompaction(entry);
    else this.entries.push(entry);
    this.#describe(entry);
    return entry;
  }

  /** Waits until the transcript would outlive a power cut. */
  flush(): void {
    this.#write(() => flushFile(this.#path));
  }

  /** Keeps a file beside the transcript. `path` is relative to the session's folder. */
  saveFile(path: string, content: string | Uint8Array): void {
    this.#write(() => writeFileAtomic(join(this.folder, path), content, { flush: false }));
  }

  /** A turn's entries, even those that a compaction has since covered. The first has the turn's id. */
  entriesOfTurn(turnId: string): Entry[] {
    const held = this.entries.filter((entry) => entry.turnId === turnId);
    if (!this.summary || held[0]?.uuid === turnId) return held;

    const found: Entry[] = [];
    for (const line of linesFromEnd(this.#path)) {
      const entry = line.includes(turnId) ? parseEntry(line.toString(), this.#path) : undefined;
      if (entry?.turnId === turnId) found.unshift(entry);
      if (entry?.uuid === turnId) break;
    }
    return found;
  }

  #loadSinceCompaction(): void {
    const entries: Entry[] = [];
    let summary: Entry | undefined;
    let damagedLines = 0;

    for (const bytes of linesFromEnd(this.#path)) {
      const line = bytes.toString();
      const entry = parseEntry(line, this.#path);
      if (entry?.compaction) summary ??= entry;
      else if (entry) entries.push(entry);
      else if (line.trim()) damagedLines++;

      const firstKept = summary && (summary.compaction?.firstKept ?? summary.uuid);
      if (firstKept && entry?.uuid === firstKept) break;
    }

    if (damagedLines > 0) {
      this.#context.logger.warn('Passed over damaged lines', { path: this.#path, damagedLines });
    }
    this.summary = summary;
    this.entries = entries.reverse();
  }

  #applyCompaction(summary: Entry): void {
    const firstKept = this.entries.findIndex(({ uuid }) => uuid === summary.compaction?.firstKept);
    this.summary = summary;
    this.entries = firstKept < 0 ? [] : this.entries.slice(firstKept);
  }

  /** Keeps meta.json up to date, writing it when a session begins and when a turn ends. */
  #describe(entry: Entry): void {
    const { created, metadata } = this.#meta;
    const meta: SessionMeta = {
      ...this.#meta,
      ...originOf(this.id),
      sessionId: this.id,
      created: created ?? entry.timestamp,
      lastUsed: entry.timestamp,
      metadata: {
        ...metadata,
        firstPrompt: metadata?.firstPrompt ?? clip(textOf(entry), 200),
        messageCount: (metadata?.messageCount ?? 0) + 1,
      },
    };
    this.#meta = meta;
    if (created && !entry.outcome) return;

    try {
      writeMeta(this.folder, meta);
    } catch (error) {
      this.#context.logger.warn('Could not describe a session', { session: this.id, error });
    }
  }

  #write(work: () => void): void {
    try {
      this.#context.beforeWrite?.();
      work();
    } catch (error) {
      throw explainStorageError(error, this.folder);
    }
  }
}
