import type { Masker } from '../../core/base/masking.ts';
import type { Database } from '../../core/store/database.ts';
import { storedSubject, type Incident, type Subject } from './incident.ts';
import { KnownEvents } from './known-events.ts';
import type { Failing, Occurred, Origin } from './report.ts';

type Row = Omit<Incident, 'subject' | 'data' | 'details' | 'conversation'> &
  Record<'subject' | 'data' | 'details', string> & { conversation: string | null };

const SELECT = `
  SELECT id, subject, source, key, reason, state, title, place, sample, data, conversation, count,
    details, started_at AS startedAt, last_seen_at AS lastSeenAt, muted_until AS mutedUntil,
    raised_at AS raisedAt, shown_at AS shownAt
  FROM incidents`;

function subjectOf(stored: string): Subject {
  const id = stored.slice(stored.indexOf(':') + 1);
  return stored.startsWith('project:') ? { project: id } : { machine: id };
}

/** The table of incidents. Its lists have the newest first, unless they say otherwise. */
export class IncidentStore {
  readonly known: KnownEvents;
  readonly #database: Database;
  readonly #masker: Masker;

  constructor(database: Database, masker: Masker) {
    this.known = new KnownEvents(database);
    this.#database = database;
    this.#masker = masker;
  }

  get(id: number): Incident | undefined {
    return this.#select('id = ?', id)[0];
  }

  open(subject?: Subject): Incident[] {
    return subject
      ? this.#select(`state = 'open' AND subject = ? ORDER BY id DESC`, storedSubject(subject))
      : this.#select(`state = 'open' ORDER BY id DESC`);
  }

  raisedSince(subject: Subject, time: number): Incident[] {
    const clauses = 'subject = ? AND raised_at > ? ORDER BY id DESC';
    return this.#select(clauses, storedSubject(subject), time);
  }

  /** The newest incident of a state. */
  latest({ subject, source }: Origin, key: string): Incident | undefined {
    const clauses = `subject = ? AND source = ? AND key = ? AND reason = 'failing'`;
    const values = [storedSubject(subject), source, key];
    return this.#select(`${clauses} ORDER BY id DESC LIMIT 1`, ...values)[0];
  }

  muted(now: number): Incident[] {
    return this.#select('muted_until > ? ORDER BY id DESC', now);
  }

  /** Those whose card is behind, oldest first. */
  changed(): Incident[] {
    return this.#select('changed ORDER BY id');
  }

  add(
    report: Origin & (Failing | Occurred),
    reason: Incident['reason'],
    startedAt: number,
    raisedAt: number,
  ): Incident {
    const { id } = this.#database.run(
      `INSERT INTO incidents (subject, source, key, reason, state, title, place, sample, data,
         conversation, count, details, started_at, raised_at, last_seen_at, muted_until, shown_at,
         changed)
       VALUES (?, ?, ?, ?, 'open', ?, ?, ?, ?, ?, 0, '{}', ?, ?, ?, 0, 0, 1)`,
      storedSubject(report.subject),
      report.source,
      report.key,
      reason,
      report.title,
      report.place ?? '',
      report.sample ?? '',
      JSON.stringify(report.data ?? null),
      (report.state && report.conversation) ?? null,
      Math.round(startedAt),
      raisedAt,
      Math.round(startedAt),
    );
    return this.get(id) as Incident;
  }

  /** Saves an incident that was read in the same transaction, and marks its card as behind. */
  save(incident: Incident, { showsOnCard = true } = {}): void {
    this.#database.run(
      `UPDATE incidents SET state = ?, title = ?, sample = ?, data = ?, conversation = ?, count = ?,
         details = ?, last_seen_at = ?, muted_until = ?, changed = changed OR ?
       WHERE id = ?`,
      incident.state,
      incident.title,
      incident.sample,
      JSON.stringify(incident.data ?? null),
      incident.conversation ?? null,
      incident.count,
      JSON.stringify(incident.details),
      incident.lastSeenAt,
      incident.mutedUntil,
      Number(showsOnCard),
      incident.id,
    );
  }

  close(incident: Incident, details: Incident['details'] = {}): void {
    this.save({ ...incident, state: 'closed', details: { ...incident.details, ...details } });
  }

  markShown(id: number, shownAt: number): void {
    this.#database.run('UPDATE incidents SET shown_at = ?, changed = 0 WHERE id = ?', shownAt, id);
  }

  /** Forgets what ended before `time`, unless it is still muted. */
  prune(time: number, now: number): void {
    this.#database.run(
      `DELETE FROM incidents WHERE state = 'closed' AND last_seen_at < ? AND muted_until <= ?`,
      time,
      now,
    );
    this.known.prune();
  }

  /** The words are masked again, since they may have been stored before a secret or a rule was known. */
  #select(clauses: string, ...values: (string | number)[]): Incident[] {
    return this.#database.all<Row>(`${SELECT} WHERE ${clauses}`, ...values).map((row) => {
      const { title, sample, place } = row;
      const details = JSON.parse(row.details) as Incident['details'];
      return {
        ...row,
        ...this.#masker.value({ title, sample, place }, 'output'),
        subject: subjectOf(row.subject),
        conversation: row.conversation ?? undefined,
        data: JSON.parse(row.data) as unknown,
        details: details.top
          ? { ...details, top: this.#masker.value(details.top, 'output') }
          : details,
      };
    });
  }
}
