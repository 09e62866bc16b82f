import type { Database } from '../../core/store/database.ts';
import { storedSubject } from '../../machines/subject.ts';
import type { Incident } from './incident.ts';
import type { Rate } from './rate.ts';
import type { Origin } from './report.ts';

/** A kind of event that has been reported before, with what it takes to judge the next report. */
export interface KnownEvent<Data = unknown> {
  key: string;
  data: Data;
  rate: Rate;
  lastSeenAt: number;
  /** The incident that counts it. */
  incident: number;
}

type Row = Omit<KnownEvent, 'data' | 'rate'> & Record<'data' | 'rate', string>;

const MOST_KNOWN = 1000;
const SELECT = `
  SELECT key, data, rate, last_seen_at AS lastSeenAt, incident
  FROM known_events WHERE subject = ? AND source = ?`;

/** The table of known events. */
export class KnownEvents {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  all({ subject, source }: Origin): KnownEvent[] {
    return this.#database.all<Row>(SELECT, storedSubject(subject), source).map(parse);
  }

  find({ subject, source }: Origin, key: string): KnownEvent | undefined {
    const sql = `${SELECT} AND key = ?`;
    const row = this.#database.get<Row>(sql, storedSubject(subject), source, key);
    return row && parse(row);
  }

  countedBy({ id, subject, source }: Incident): KnownEvent[] {
    const sql = `${SELECT} AND incident = ?`;
    return this.#database.all<Row>(sql, storedSubject(subject), source, id).map(parse);
  }

  /** Whether an event of this incident has come after `time`, here or in a later incident. */
  seenSince({ id, subject, source, key }: Incident, time: number): boolean {
    const sql = `${SELECT} AND (incident = ? OR key = ?) AND last_seen_at > ?`;
    return Boolean(this.#database.get(sql, storedSubject(subject), source, id, key, time));
  }

  save({ subject, source }: Origin, { key, data, rate, lastSeenAt, incident }: KnownEvent): void {
    this.#database.run(
      `REPLACE INTO known_events (subject, source, key, data, rate, last_seen_at, incident)
       VALUES (?, ?, ?, ?, ?, ?, ?)`,
      storedSubject(subject),
      source,
      key,
      JSON.stringify(data ?? null),
      JSON.stringify(rate),
      lastSeenAt,
      incident,
    );
  }

  /** Forgets the oldest of too many. What the owner has muted is the last to go. */
  trim({ subject, source }: Origin): void {
    this.#database.run(
      `DELETE FROM known_events WHERE rowid IN (
         SELECT known.rowid FROM known_events AS known
         LEFT JOIN incidents ON incidents.id = known.incident
         WHERE known.subject = ? AND known.source = ?
         ORDER BY muted_until > known.last_seen_at AND reason != 'summary' DESC,
           known.last_seen_at DESC, known.rowid
         LIMIT -1 OFFSET ?)`,
      storedSubject(subject),
      source,
      MOST_KNOWN,
    );
  }

  /** Forgets those whose incident is gone. */
  prune(): void {
    this.#database.run('DELETE FROM known_events WHERE incident NOT IN (SELECT id FROM incidents)');
  }
}

function parse(row: Row): KnownEvent {
  return { ...row, data: JSON.parse(row.data) as unknown, rate: JSON.parse(row.rate) as Rate };
}
