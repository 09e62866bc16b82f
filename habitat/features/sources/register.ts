// The config says which projects should be watched, and the database which ones have been.
import { MINUTE } from '../../core/base/clock.ts';
import type { WatchServices } from './context.ts';

/** A mark that is older than this was left by a crash. */
const BEGINS_WITHIN_MS = 5 * MINUTE;

/** Returns when the watch began, which may be long ago. */
export function registerWatch(services: WatchServices, projectId: string): number {
  const { clock, database, timeline } = services;
  const sql = 'SELECT started_at AS at FROM watches WHERE project = ?';
  const known = database.get<{ at: number }>(sql, projectId);
  if (known) return known.at;

  const now = clock.now();
  database.transaction(() => {
    database.run(
      'INSERT OR IGNORE INTO watches (project, started_at) VALUES (?, ?)',
      projectId,
      now,
    );
    timeline.record({ subject: { project: projectId }, kind: 'watch', text: 'The watch began' });
  });
  return now;
}

/** Until the config says that it is watched, a watch that is beginning would pass for one that has ended. */
export async function whileBeginning(
  { clock, database }: WatchServices,
  projectId: string,
  work: () => Promise<void>,
): Promise<void> {
  database.saveSetting(`beginning:${projectId}`, clock.now());
  await work().finally(() => database.saveSetting(`beginning:${projectId}`, undefined));
}

/** Without those that are beginning just now. */
export function registeredWatches({ clock, database }: WatchServices): string[] {
  const rows = database.all<{ project: string }>('SELECT project FROM watches');
  const isBeginning = (id: string): boolean =>
    clock.now() - (database.setting<number>(`beginning:${id}`) ?? 0) < BEGINS_WITHIN_MS;
  return rows.map(({ project }) => project).filter((id) => !isBeginning(id));
}

/** Ends the incidents of polled sources. Those that were pushed need no watch, and go on. */
export function forgetWatch(services: WatchServices, project: string): void {
  const { database, incidents, timeline } = services;
  database.transaction(() => {
    const { changes } = database.run('DELETE FROM watches WHERE project = ?', project);
    if (changes > 0)
      timeline.record({ subject: { project }, kind: 'watch', text: 'The watch ended' });
    for (const source of incidents.polledSources()) {
      source.forget?.(project);
      incidents.abandon({ project }, source.name);
    }
  });
}
