import { storedSubject, subjectOf, type Subject } from '../../machines/subject.ts';
import type { Masker } from '../../core/base/masking.ts';
import type { Database } from '../../core/store/database.ts';
import type { Incident } from './incident.ts';
import { KnownEvents } from './known-events.ts';
import type { Failing, Occurred, Origin } from './report.ts';

type Row = Omit<Incident, 'subject' | 'data' | 'details' | 'conversation'> &
  Record<'subject' | 'data' | 'details', string> & { conversation: string | null };

const SELECT = `
  SELECT id, subject, source, key, reason, state, title, place, sample, data, conversation, count,
    details, started_at AS startedAt, last_seen_at AS lastSeenAt, muted_until AS mutedUntil,
    raised_at AS raisedAt, shown_at AS shownAt
  FROM incidents`;

/** The table of incidents. Its lists have the newest first, unless they say otherwise. */
export class IncidentStore {
  readonly known: KnownEvents;
  readonly #database: Database;
  readonly #masker: Masker;
  readonly #onSave: (incident: Incident) => void;

  constructor(database: Database, masker: Masker, onSave: (incident: Incident) => void) {
    this.known = new KnownEvents(database);
    this.#database = database;
    this.#masker = masker;
    this.#onSave = onSave;
  }

  get(id: number): Incident | undefined {
    return this.#select('id = ?', id)[0];
  }

  open(subject?: Subject): Incident[] {
    return subject
      ? this.#select(`state = 'open' AND subject = ? ORDER BY id DESC`, storedSubject(subject))
      : this.#select(`state = 'open' ORDER BY id DESC`);
  }

  /** The incidents that share a card, oldest first. */
  onCard(id: number): Incident[] {
    return this.#select(`id >= ?1 AND (id = ?1 OR details ->> 'card' = ?1) ORDER BY id`, id);
  }

  /** The open states that say that a machine cannot be reached. */
  unreachable(machine: string): Incident[] {
    return this.#select(`state = 'open' AND details ->> 'machine' = ? ORDER BY id DESC`, machine);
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
         details = ?, started_at = ?, last_seen_at = ?, muted_until = ?, changed = changed OR ?
       WHERE id = ?`,
      incident.state,
      incident.title,
      incident.sample,
      JSON.stringify(incident.data ?? null),
      incident.conversation ?? null,
      incident.count,
      JSON.stringify(incident.details),
      incident.startedAt,
      incident.lastSeenAt,
      incident.mutedUntil,
      Number(showsOnCard),
      incident.id,
    );
    this.#onSave(incident);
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
      const { top, newest, diagnosis } = details;
      return {
        ...row,
        ...this.#masker.value({ title, sample, place }, 'output'),
        subject: subjectOf(row.subject),
        conversation: row.conversation ?? undefined,
        data: JSON.parse(row.data) as unknown,
        details:
          top || diagnosis
            ? { ...details, ...this.#masker.value({ top, newest, diagnosis }, 'output') }
            : details,
      };
    });
  }
}
