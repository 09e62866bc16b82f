import { DAY, type Clock } from '../base/clock.ts';
import type { Database } from './database.ts';
import type { Usage } from './entries.ts';

/** Whose request it was, and which model took it. */
interface Requester {
  sessionId: string;
  projectId: string | undefined;
  provider: string;
  model: string;
}

const KEEP_MS = 400 * DAY;

/** The tokens of each model request, which /usage and the budget add up. */
export class UsageLog {
  readonly #database: Database;
  readonly #clock: Clock;

  constructor(database: Database, clock: Clock) {
    this.#database = database;
    this.#clock = clock;
  }

  add({ sessionId, projectId, provider, model }: Requester, usage: Usage): void {
    this.#database.run(
      `INSERT INTO usage (at, session, project, provider, model,
         input, output, cache_read, cache_write, thinking) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      this.#clock.now(),
      sessionId,
      projectId ?? null,
      provider,
      model,
      usage.input,
      usage.output,
      usage.cacheRead,
      usage.cacheWrite,
      usage.thinking,
    );
  }

  prune(now: number): void {
    this.#database.run('DELETE FROM usage WHERE at < ?', now - KEEP_MS);
  }
}
