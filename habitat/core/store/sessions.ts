import * as fs from 'node:fs';
import { join } from 'node:path';
import { DAY } from '../base/clock.ts';
import { JeevesError } from '../base/errors.ts';
import { writeFileAtomic } from '../base/files.ts';
import { META_FILE, originOf, readJson, type SessionMeta } from './session-meta.ts';
import { Session, type SessionContext } from './session.ts';
import { TRANSCRIPT_FILE } from './transcript.ts';

/** Where a session keeps the tool results that were too large for the model. */
export const RESULTS_FOLDER = 'results';

const POINTER_FILE = 'current.json';
const SESSION_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}._-]{0,199}$/u;
const MOST_HELD_OPEN = 64;
const MOST_RESETS_SEARCHED = 10;
const KEEP_RESULTS_MS = 30 * DAY;

/** A sub-agent has one history with the owner, and one with each chat that others can read. */
export function projectSessionName(projectId: string, sharedChat = 'habitat'): string {
  return `${sharedChat}-agent-${projectId}`;
}

/** The Telegram chat or topic that a session belongs to, whether it is a sub-agent's or was reset. */
export function conversationOfSession(sessionId: string): string | undefined {
  return /^telegram--?\d+(-topic-\d+)?/.exec(sessionId)?.[0];
}

/**
 * The sessions dir. A conversation has a name, and its first session has that name as its id. After
 * a reset, the named folder points to the session that is live.
 */
export class Sessions {
  readonly #root: string;
  readonly #context: SessionContext;
  /** Least recently used first. */
  readonly #held = new Map<string, Session>();

  constructor(root: string, context: SessionContext) {
    this.#root = root;
    this.#context = context;
  }

  /** The live session of a conversation. Nothing is created until something is appended. */
  open(name: string): Session {
    return this.openById(this.liveId(name));
  }

  openById(id: string): Session {
    const session = this.#held.get(id) ?? new Session(this.folderOf(id), this.#context);
    this.#held.delete(id);
    this.#held.set(id, session);

    const [oldest = ''] = this.#held.keys();
    if (this.#held.size > MOST_HELD_OPEN) this.#held.delete(oldest);

    session.refresh();
    return session;
  }

  liveId(name: string): string {
    const { sessionId } = readJson<{ sessionId: string }>(join(this.folderOf(name), POINTER_FILE));
    return typeof sessionId === 'string' && SESSION_NAME.test(sessionId) ? sessionId : name;
  }

  hasHistory(name: string): boolean {
    return fs.existsSync(this.transcriptOf(this.liveId(name)));
  }

  /** The session that a turn began in, which a reset may have replaced. Else the live one. */
  idOfTurn(name: string, turnId: string): string {
    const live = this.liveId(name);
    const holdsTurn = (id: string): boolean => {
      try {
        return this.openById(id).entriesOfTurn(turnId).length > 0;
      } catch {
        return false;
      }
    };
    if (live === name || holdsTurn(live)) return live;

    const replaced = this.#folders()
      .filter((id) => id !== live && id.startsWith(name) && /^(-\d+)?$/.test(id.slice(name.length)))
      .sort();
    return replaced.slice(-MOST_RESETS_SEARCHED).findLast(holdsTurn) ?? live;
  }

  /** Gives a conversation a new, empty session. The old one stays on disk. */
  reset(name: string, at: number): void {
    let stamp = at;
    while (fs.existsSync(this.folderOf(`${name}-${stamp}`))) stamp++;
    this.pointTo(name, `${name}-${stamp}`);
  }

  pointTo(name: string, sessionId: string): void {
    this.#context.beforeWrite?.();
    writeFileAtomic(join(this.folderOf(name), POINTER_FILE), `${JSON.stringify({ sessionId })}\n`);
  }

  folderOf(id: string): string {
    if (!SESSION_NAME.test(id)) {
      const message =
        'Name a session with up to 200 letters, digits, dots, hyphens or underscores.';
      throw new JeevesError('INVALID_INPUT', message);
    }
    return join(this.#root, id);
  }

  transcriptOf(id: string): string {
    return join(this.folderOf(id), TRANSCRIPT_FILE);
  }

  /** Every session that has a transcript, the last used first. */
  list(): SessionMeta[] {
    return this.#folders()
      .filter((id) => fs.existsSync(this.transcriptOf(id)))
      .map((id) => this.#describe(id))
      .sort((a, b) => b.lastUsed.localeCompare(a.lastUsed));
  }

  /** The session with this id, else the last used one whose id starts this way. */
  find(idOrPrefix: string, among = this.list()): SessionMeta | undefined {
    const matches = among.filter(({ sessionId }) => sessionId.startsWith(idOrPrefix));
    return matches.find(({ sessionId }) => sessionId === idOrPrefix) ?? matches[0];
  }

  /** Deletes old spilled results. Transcripts and media are the owner's to delete. */
  prune(now: number): void {
    for (const id of this.#folders()) {
      const folder = join(this.folderOf(id), RESULTS_FOLDER);
      for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
        const path = join(folder, name);
        if (now - fs.statSync(path).mtimeMs > KEEP_RESULTS_MS) fs.rmSync(path, { recursive: true });
      }
    }
  }

  #folders(): string[] {
    const names = fs.existsSync(this.#root) ? fs.readdirSync(this.#root) : [];
    return names.filter((name) => SESSION_NAME.test(name));
  }

  #describe(id: string): SessionMeta {
    const meta = readJson<SessionMeta>(join(this.folderOf(id), META_FILE));
    const modified = fs.statSync(this.transcriptOf(id)).mtime.toISOString();
    return { ...originOf(id), created: modified, lastUsed: modified, ...meta, sessionId: id };
  }
}
