// What can befall a database's file, and how it is told.
import { statSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { explainStorageError, JeevesError, messageOf } from '../base/errors.ts';

export const BUSY_TIMEOUT_MS = 10_000;

const DAMAGE = /not a database|disk image is malformed|malformed database schema/;
const WHAT_AN_EMPTY_ONE_LACKS =
  'Config, secrets and history are kept apart from it, but not the pairing, schedules, incidents ' +
  'and fixes.';

/** Unlike a full disk, this does not pass by itself. */
export class Damage extends JeevesError {
  constructor(message: string, cause?: unknown) {
    super('STORAGE_FAILED', `${message} ${WHAT_AN_EMPTY_ONE_LACKS}`, { cause });
  }

  static toPages(path: string, cause?: unknown): Damage {
    const remedy = 'Stop Jeeves and restore a backup, or move the file away to start afresh.';
    return new Damage(`${path} is damaged. ${remedy}`, cause);
  }

  static byDeletion(path: string): Damage {
    const remedy =
      'Stop Jeeves and restore a backup, or start it again to go on with an empty one.';
    return new Damage(`${path} has been deleted or replaced. ${remedy}`);
  }
}

export function explainDatabaseError(error: unknown, path: string): unknown {
  const isDamage = !(error instanceof JeevesError) && DAMAGE.test(messageOf(error));
  return isDamage ? Damage.toPages(path, error) : explainStorageError(error, path);
}

/** Reads every page, by a connection of its own, since one that is in use trusts its cache. */
export function checkPages(path: string): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) throw Damage.byDeletion(path);
  // SQLite would take an emptied file for a new one.
  if (size === 0) throw Damage.toPages(path);

  try {
    using sqlite = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
    const verdict = sqlite.prepare('PRAGMA integrity_check(1)').get()?.integrity_check;
    if (verdict !== 'ok') throw Damage.toPages(path, verdict);
  } catch (error) {
    throw explainDatabaseError(error, path);
  }
}
