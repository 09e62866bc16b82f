import { execFileSync } from 'node:child_process';
import { DatabaseSync } from 'node:sqlite';

/** Overwrites the first page of a table or an index, as a failing disk might. */
export function damagePage(path: string, name: string) {
  using database = new DatabaseSync(path, { timeout: 10_000 });
  database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  const { rootpage } = database
    .prepare('SELECT rootpage FROM sqlite_schema WHERE name = ?')
    .get(name);
  const { page_size } = database.prepare('PRAGMA page_size').get();

  // By another process, since closing a file here would drop this one's locks on it.
  const place = [`of=${path}`, `bs=${page_size}`, `seek=${Number(rootpage) - 1}`, 'conv=notrunc'];
  execFileSync('dd', place, { input: Buffer.alloc(Number(page_size), 0xa5), stdio: 'pipe' });
}
