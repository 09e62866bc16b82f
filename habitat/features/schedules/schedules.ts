import { JeevesError } from '../../core/base/errors.ts';
import type { Database } from '../../core/store/database.ts';

export interface Schedule {
  id: number;
  /** Where its runs are answered. */
  conversation: string;
  /** A reminder is sent as it is, with no model. A command is a read-only slash command. */
  kind: 'reminder' | 'prompt' | 'command';
  text: string;
  /** Null for a single run. */
  cron: string | null;
  /** The zone in which `nextAt` was worked out. */
  timeZone: string;
  /** Null once it has nothing left to run. */
  nextAt: number | null;
  lastAt: number | null;
  lastOutcome: 'running' | 'done' | 'failed' | null;
  lastProblem: string | null;
}

type NewSchedule = Omit<Schedule, 'id' | 'lastAt' | 'lastOutcome' | 'lastProblem'>;

const MOST_SCHEDULES = 100;
const SELECT = `
  SELECT id, conversation, kind, text, cron, time_zone AS timeZone, next_at AS nextAt,
    last_at AS lastAt, last_outcome AS lastOutcome, last_problem AS lastProblem
  FROM schedules`;

/** The table of schedules. */
export class Schedules {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** `key` names the request, so that one which runs again finds its schedule with `withKey`. */
  add(key: string, { conversation, kind, text, cron, timeZone, nextAt }: NewSchedule): Schedule {
    if (this.list().length >= MOST_SCHEDULES) {
      const message = `There are already ${MOST_SCHEDULES} schedules. Remove one with /schedules.`;
      throw new JeevesError('TOO_MANY_SCHEDULES', message, { offers: ['/schedules'] });
    }
    const { id } = this.#database.run(
      `INSERT INTO schedules (key, conversation, kind, text, cron, time_zone, next_at)
       VALUES (?, ?, ?, ?, ?, ?, ?)`,
      key,
      conversation,
      kind,
      text,
      cron,
      timeZone,
      nextAt,
    );
    return this.find(id) as Schedule;
  }

  withKey(key: string): Schedule | undefined {
    return this.#database.get(`${SELECT} WHERE key = ?`, key);
  }

  find(id: number): Schedule | undefined {
    return this.#database.get(`${SELECT} WHERE id = ?`, id);
  }

  /** Those with something left to run or a failure to show, soonest first. */
  list(): Schedule[] {
    return this.#database.all(
      `${SELECT} WHERE next_at IS NOT NULL OR last_outcome != 'done' ORDER BY next_at, id`,
    );
  }

  setNext(id: number, nextAt: number | undefined, timeZone: string): void {
    const sql = 'UPDATE schedules SET next_at = ?, time_zone = ? WHERE id = ?';
    this.#database.run(sql, nextAt ?? null, timeZone, id);
  }

  recordRun(id: number, at: number, outcome: Schedule['lastOutcome'], problem?: string): void {
    const sql = 'UPDATE schedules SET last_at = ?, last_outcome = ?, last_problem = ? WHERE id = ?';
    this.#database.run(sql, at, outcome, problem ?? null, id);
  }

  remove(id: number): void {
    this.#database.run('DELETE FROM schedules WHERE id = ?', id);
  }

  /** The ids of the single runs that ended before `time`. */
  endedBefore(time: number): number[] {
    const sql = 'SELECT id FROM schedules WHERE next_at IS NULL AND last_at < ?';
    return this.#database.all<{ id: number }>(sql, time).map(({ id }) => id);
  }
}
