import { DAY, type Clock } from '../base/clock.ts';
import type { Database } from './database.ts';

export interface ApprovalRequest {
  /** One line of plain text: "Write README.md in api". */
  summary: string;
  /** Exactly what will happen, shown as code: a diff, a command, a URL. */
  detail?: string;
  /** The language of `detail`, such as `diff` or `sh`. */
  language?: string;
  /** Offers "always allow this host". See `StandingApprovals`. */
  host?: string;
}

export type Verdict = 'approved' | 'denied' | 'expired';

export interface Approval {
  /** The turn id of the inbox item that waits for it. */
  job: string;
  request: ApprovalRequest;
  state: Verdict | 'pending';
  expiresAt: number;
}

const LIFETIME_MS = DAY;
const SELECT = 'SELECT job, request, state, expires_at AS expiresAt FROM approvals';

type Row = Omit<Approval, 'request'> & { request: string };

/**
 * What has been asked of the owner. Each approval belongs to one call, whose key covers its tool
 * and arguments, so it can be used for nothing else.
 */
export class Approvals {
  readonly #database: Database;
  readonly #clock: Clock;

  constructor(database: Database, clock: Clock) {
    this.#database = database;
    this.#clock = clock;
  }

  find(callKey: string): Approval | undefined {
    return this.#select('WHERE call_key = ?', callKey)[0];
  }

  /** Files a request. It is shown when its job parks. */
  request(callKey: string, job: string, request: ApprovalRequest): void {
    this.#database.run(
      `INSERT OR REPLACE INTO approvals (call_key, job, request, state, expires_at)
       VALUES (?, ?, ?, 'pending', ?)`,
      callKey,
      job,
      JSON.stringify(request),
      this.#clock.now() + LIFETIME_MS,
    );
  }

  /** Gathers a job's open requests on one card. */
  putOnCard(job: string, card: string): Approval[] {
    const sql = "UPDATE approvals SET card = ? WHERE job = ? AND state = 'pending'";
    this.#database.run(sql, card, job);
    return this.onCard(card);
  }

  onCard(card: string): Approval[] {
    return this.#select('WHERE card = ? ORDER BY rowid', card);
  }

  decide(card: string, verdict: Verdict): void {
    const sql = "UPDATE approvals SET state = ? WHERE card = ? AND state = 'pending'";
    this.#database.run(sql, verdict, card);
  }

  /** The card that a parked job waits on. */
  openCardOf(job: string): string | undefined {
    const sql = "SELECT card FROM approvals WHERE job = ? AND state = 'pending' AND card NOT NULL";
    return this.#database.get<{ card: string }>(sql, job)?.card;
  }

  overdueCards(): string[] {
    const sql = `SELECT DISTINCT card FROM approvals
      WHERE state = 'pending' AND card NOT NULL AND expires_at <= ?`;
    return this.#database.all<{ card: string }>(sql, this.#clock.now()).map(({ card }) => card);
  }

  /** Forgets the requests that a job filed and never got to show. */
  dropUnshown(job: string): void {
    this.#database.run('DELETE FROM approvals WHERE job = ? AND card IS NULL', job);
  }

  /** Approvals go when their job has gone from the inbox. */
  prune(): void {
    this.#database.run('DELETE FROM approvals WHERE job NOT IN (SELECT turn_id FROM inbox)');
  }

  #select(condition: string, value: string): Approval[] {
    return this.#database
      .all<Row>(`${SELECT} ${condition}`, value)
      .map((row) => ({ ...row, request: JSON.parse(row.request) as ApprovalRequest }));
  }
}
