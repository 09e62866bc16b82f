import type { Database } from '../../../core/store/database.ts';

/** The next watch of the project then starts at the end of its logs. */
export function forgetCursors(database: Database, projectId: string): void {
  database.run('DELETE FROM log_cursors WHERE project = ?', projectId);
}

const SAVE = 'REPLACE INTO log_cursors (project, key, cursor) VALUES (?, ?, ?)';

/** How far a project's logs have been read. Changes stay in memory until `save`. */
export class Cursors {
  readonly #database: Database;
  readonly #projectId: string;
  readonly #cursors = new Map<string, unknown>();
  readonly #unsaved = new Set<string>();

  constructor(database: Database, projectId: string) {
    this.#database = database;
    this.#projectId = projectId;
    const rows = database.all<{ key: string; cursor: string }>(
      'SELECT key, cursor FROM log_cursors WHERE project = ?',
      projectId,
    );
    for (const { key, cursor } of rows) this.#cursors.set(key, JSON.parse(cursor));
  }

  get hasUnsaved(): boolean {
    return this.#unsaved.size > 0;
  }

  get<T>(key: string): T | undefined {
    return this.#cursors.get(key) as T | undefined;
  }

  startingWith<T>(prefix: string): [string, T][] {
    return [...this.#cursors].filter(([key]) => key.startsWith(prefix)) as [string, T][];
  }

  /** An undefined cursor is forgotten. */
  set(key: string, cursor: unknown): void {
    if (cursor === undefined) this.#cursors.delete(key);
    else this.#cursors.set(key, cursor);
    this.#unsaved.add(key);
  }

  /** Forgets those with this prefix that are no longer wanted. */
  keepOnly(prefix: string, keys: Set<string>): void {
    for (const [key] of this.startingWith(prefix)) {
      if (!keys.has(key)) this.set(key, undefined);
    }
  }

  save(): void {
    for (const key of this.#unsaved) {
      const row = [this.#projectId, key];
      const cursor = JSON.stringify(this.#cursors.get(key));
      if (cursor) this.#database.run(SAVE, ...row, cursor);
      else this.#database.run('DELETE FROM log_cursors WHERE project = ? AND key = ?', ...row);
    }
    this.#unsaved.clear();
  }
}
