// The usage table, which holds the tokens of each model request.
import type { StepInfo } from '../../core/agent/contribution.ts';
import { DAY } from '../../core/base/clock.ts';
import type { Database } from '../../core/store/database.ts';
import type { Usage } from '../../core/store/entries.ts';

export interface UsageRow extends Usage {
  id: number;
  at: number;
  project: string | null;
  provider: string;
  model: string;
}

const KEEP_MS = 400 * DAY;
const PAGE = 1000;

export function recordUsage(database: Database, at: number, step: StepInfo, usage: Usage): void {
  database.run(
    `INSERT INTO usage (at, session, project, provider, model,
       input, output, cache_read, cache_write, thinking) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    at,
    step.sessionId,
    step.projectId ?? null,
    step.provider,
    step.model,
    usage.input,
    usage.output,
    usage.cacheRead,
    usage.cacheWrite,
    usage.thinking,
  );
}

export function pruneUsage(database: Database, now: number): void {
  database.run('DELETE FROM usage WHERE at < ?', now - KEEP_MS);
}

/** The requests since a time, oldest first, a page at a time. */
export function* requestsSince(
  database: Database,
  since: number,
  afterId = 0,
): Generator<UsageRow> {
  const first = database.get<{ id: number }>(
    'SELECT rowid AS id FROM usage WHERE at >= ? ORDER BY at LIMIT 1',
    since,
  );
  if (!first) return;

  for (let last = Math.max(afterId, first.id - 1); ;) {
    const rows = database.all<UsageRow>(
      `SELECT rowid AS id, at, project, provider, model, input, output, thinking,
         cache_read AS cacheRead, cache_write AS cacheWrite
       FROM usage WHERE rowid > ? AND +at >= ? ORDER BY rowid LIMIT ${PAGE}`,
      last,
      since,
    );
    yield* rows;
    if (rows.length < PAGE) return;
    last = rows.at(-1)?.id ?? last;
  }
}
