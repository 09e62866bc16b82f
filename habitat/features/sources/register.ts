// The config says which projects should be watched, and the database which ones have been.
import { DAY } from '../../core/base/clock.ts';
import type { Database } from '../../core/store/database.ts';
import { Incidents } from '../incidents/incidents.ts';

const KEEP_MS = 30 * DAY;

/** Returns when the watch began, which may be long ago. */
export function registerWatch(database: Database, projectId: string, now: number): number {
  const known = database.get<{ at: number }>(
    'SELECT started_at AS at FROM watches WHERE project = ?',
    projectId,
  );
  if (!known) database.run('INSERT OR IGNORE INTO watches VALUES (?, ?)', projectId, now);
  return known?.at ?? now;
}

export function registeredWatches(database: Database): string[] {
  const rows = database.all<{ project: string }>('SELECT project FROM watches');
  return rows.map(({ project }) => project);
}

/** Its patterns stay, so that what was muted is still muted when the watch is taken up again. */
export function forgetWatch(database: Database, projectId: string): void {
  database.transaction(() => {
    database.run('DELETE FROM watches WHERE project = ?', projectId);
    database.run('DELETE FROM log_cursors WHERE project = ?', projectId);
    const incidents = new Incidents(database);
    for (const incident of incidents.open(projectId)) incidents.abandon(incident);
  });
}

export function pruneWatches(database: Database, now: number): void {
  database.transaction(() => {
    new Incidents(database).prune(now - KEEP_MS, now);
    database.run('DELETE FROM error_patterns WHERE incident NOT IN (SELECT id FROM incidents)');
  });
}
