// Locks between processes. Each is an exclusive transaction on an empty SQLite file, which is the
// one kernel lock that Node offers: it ends with its holder, so a crash never leaves one stale.
import { closeSync, existsSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { sleep, systemClock, unlessAborted, type Clock } from './clock.ts';
import { explainStorageError, JeevesError, messageOf } from './errors.ts';
import { makePrivateFolder, PRIVATE_FILE } from './files.ts';

export type Release = () => void;

const RETRY_MS = 50;

/** Takes the lock, or returns undefined when it is still held after `waitMs`. Waiting blocks. */
export function tryLock(path: string, waitMs = 0): Release | undefined {
  let holder: DatabaseSync | undefined;
  try {
    createPrivateFile(path);
    const database = (holder = new DatabaseSync(path, { timeout: waitMs }));
    database.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return () => {
      if (database.isOpen) database.close();
    };
  } catch (error) {
    holder?.close();
    if (messageOf(error).includes('database is locked')) return undefined;
    throw explainStorageError(error, path);
  }
}

export async function waitForLock(
  path: string,
  clock: Clock,
  signal?: AbortSignal,
): Promise<Release> {
  for (;;) {
    const release = tryLock(path);
    if (release) return release;
    await sleep(clock, RETRY_MS, signal);
  }
}

/** Does work that another process must not do at the same time. That process runs in real time. */
export async function holdingLock<T>(
  path: string,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
): Promise<T> {
  const release = await waitForLock(path, systemClock, signal);
  try {
    return await work();
  } finally {
    release();
  }
}

/** Creates a file for SQLite to open, which would otherwise make it readable by everyone. */
export function createPrivateFile(path: string): void {
  // Closing any descriptor of a file drops the process's locks on it, so never open one that exists.
  if (existsSync(path)) return;
  makePrivateFolder(dirname(path));
  closeSync(openSync(path, 'a', PRIVATE_FILE));
}

/** Within one process, runs work for the same key in the order of arrival. */
export class KeyedQueue {
  readonly #tails = new Map<string, Promise<unknown>>();

  async run<T>(key: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const previous = this.#tails.get(key) ?? Promise.resolve();
    const result = unlessAborted(previous, signal).then(work);

    const tail = Promise.allSettled([previous, result]).then(() => {
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    });
    this.#tails.set(key, tail);
    return result;
  }
}

const BRIEF_WAIT_MS = 10_000;

/** Guards a short, synchronous read-modify-write of a file that another process may change too. */
export function withLock<T>(path: string, work: () => T): T {
  const release = tryLock(path, BRIEF_WAIT_MS);
  if (!release) {
    throw new JeevesError('BUSY', `Another Jeeves process holds ${path}. Try again in a moment.`);
  }
  try {
    return work();
  } finally {
    release();
  }
}
