import { globSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import {
  checkPages,
  Damage,
  DATABASE_FILE,
  SECOND,
  type Workspace,
} from '../../habitat/internal.ts';
import { HEALTH_SETTING } from '../telegram/health.ts';
import { OwnerNote } from '../telegram/owner-note.ts';

/** Throws when the database is damaged or has been lost. It creates none, and migrates none. */
export function checkDatabase(workspace: Workspace): void {
  const { stateDir } = workspace;
  const path = join(stateDir, DATABASE_FILE);
  const hasHadBot = new OwnerNote(workspace).owner() !== undefined;
  const hasHadChat = globSync('locks/channel-*', { cwd: stateDir }).length > 0;
  const hasContent = statSync(path, { throwIfNoEntry: false })?.size;
  if (!hasContent && !hasHadBot && !hasHadChat) return;

  checkPages(path);
  if (!hasHadBot) return;

  // Any command makes a new database in place of a deleted one, but only a bot leaves its health there.
  using sqlite = new DatabaseSync(path, { timeout: 10 * SECOND });
  const health = sqlite.prepare('SELECT 1 FROM settings WHERE name = ?').get(HEALTH_SETTING);
  if (!health) throw Damage.byDeletion(path);
}
