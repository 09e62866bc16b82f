import type { Database } from '../../core/store/database.ts';

/** An error pattern that is new, back or spiking; many at once; or something that is missing. */
export type IncidentKind = ErrorKind | AbsenceKind;
export type ErrorKind = 'new' | 'returned' | 'spiking' | 'storm';
export type AbsenceKind = 'stale-log' | 'stale-status' | 'health' | 'bridge' | 'unreadable';

export interface Incident {
  id: number;
  projectId: string;
  kind: IncidentKind;
  state: 'open' | 'closed';
  /** One line of plain text: the pattern, or what is missing. */
  title: string;
  /** The log, file or URL that it is about. */
  source: string;
  /** The first error with its stack trace, or the cause of an absence. Secrets are masked. */
  sample: string;
  count: number;
  details: IncidentDetails;
  /** When the trouble began, and when Jeeves noticed. */
  startedAt: number;
  raisedAt: number;
  /** For an absence that is over, when it ended. */
  lastSeenAt: number;
  mutedUntil: number;
  /** When its card was last posted, or 0. */
  shownAt: number;
}

export interface Commit {
  id: string;
  subject: string;
  at: number;
}

interface IncidentDetails {
  /** The commits just before it began, newest first. Unset until they have been looked up. */
  commits?: Commit[];
  /** For a storm: how many patterns it holds, the commonest, and when it last gained one. */
  patterns?: number;
  top?: { template: string; count: number }[];
  grewAt?: number;
  /** For a spike: the rate before it. */
  usualPerMinute?: number;
  /** For an absence: whether it came soon after the last one ended. */
  flapping?: boolean;
  /** Set when it was closed because its watch ended, and not because the trouble did. */
  unwatched?: boolean;
  /** Set when it was closed because a spike of its pattern has taken over. */
  superseded?: boolean;
}

type NewIncident = Pick<
  Incident,
  'projectId' | 'kind' | 'title' | 'source' | 'sample' | 'startedAt' | 'raisedAt'
>;
type Row = Omit<Incident, 'details'> & { details: string };

const SELECT = `
  SELECT id, project AS projectId, kind, state, title, source, sample, count, details,
    started_at AS startedAt, last_seen_at AS lastSeenAt, muted_until AS mutedUntil,
    raised_at AS raisedAt, shown_at AS shownAt
  FROM incidents`;

export function isAboutErrors({ kind }: Pick<Incident, 'kind'>): boolean {
  return kind === 'new' || kind === 'returned' || kind === 'spiking' || kind === 'storm';
}

/** What watches have noticed. It keeps nothing in memory, so any process may make one. */
export class Incidents {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(id: number): Incident | undefined {
    return this.#select('WHERE id = ?', id)[0];
  }

  /** Newest first. */
  open(projectId?: string): Incident[] {
    return projectId === undefined
      ? this.#select(`WHERE state = 'open' ORDER BY id DESC`)
      : this.#select(`WHERE state = 'open' AND project = ? ORDER BY id DESC`, projectId);
  }

  /** Newest first. */
  raisedSince(projectId: string, time: number): Incident[] {
    return this.#select('WHERE project = ? AND raised_at > ? ORDER BY id DESC', projectId, time);
  }

  /** The newest incident of this kind about this source. */
  latest(projectId: string, kind: IncidentKind, source: string): Incident | undefined {
    const clauses = 'WHERE project = ? AND kind = ? AND source = ? ORDER BY id DESC LIMIT 1';
    return this.#select(clauses, projectId, kind, source)[0];
  }

  muted(now: number): Incident[] {
    return this.#select('WHERE muted_until > ? ORDER BY id DESC', now);
  }

  /** Those whose card is behind, oldest first. */
  changed(): Incident[] {
    return this.#select('WHERE changed ORDER BY id');
  }

  /**
   * Whether the incident's trouble has shown itself after `time`, in this incident or a later one.
   * Undefined when nobody has been looking, because the project is not watched.
   */
  seenSince(id: number, time: number): boolean | undefined {
    const incident = this.get(id);
    if (!incident) return undefined;

    const { projectId, title, kind, state, lastSeenAt } = incident;
    const seen = isAboutErrors({ kind })
      ? this.#database.get(
          `SELECT 1 FROM error_patterns
           WHERE project = ? AND (incident = ? OR template = ?) AND last_seen_at > ?`,
          projectId,
          id,
          title,
          time,
        )
      : state === 'open';
    if (seen || lastSeenAt > time) return true;
    return this.#database.get('SELECT 1 FROM watches WHERE project = ?', projectId)
      ? false
      : undefined;
  }

  add({ projectId, kind, title, source, sample, startedAt, raisedAt }: NewIncident): Incident {
    const { id } = this.#database.run(
      `INSERT INTO incidents VALUES (NULL, ?, ?, 'open', ?, ?, ?, 0, '{}', ?, ?, ?, 0, 0, 1)`,
      projectId,
      kind,
      title,
      source,
      sample,
      startedAt,
      raisedAt,
      startedAt,
    );
    return this.get(id) as Incident;
  }

  /** Saves an incident that was read in the same transaction, and marks its card as behind. */
  save({ id, kind, state, title, count, details, lastSeenAt, mutedUntil }: Incident): void {
    this.#database.run(
      `UPDATE incidents SET kind = ?, state = ?, title = ?, count = ?, details = ?,
         last_seen_at = ?, muted_until = ?, changed = 1
       WHERE id = ?`,
      kind,
      state,
      title,
      count,
      JSON.stringify(details),
      lastSeenAt,
      mutedUntil,
      id,
    );
  }

  markShown(id: number, now: number): void {
    this.#database.run('UPDATE incidents SET shown_at = ?, changed = 0 WHERE id = ?', now, id);
  }

  /** Closes an incident that nothing looks at any longer. */
  abandon(incident: Incident): void {
    this.save({ ...incident, state: 'closed', details: { ...incident.details, unwatched: true } });
  }

  /** Forgets what ended before `time`, unless it is still muted. */
  prune(time: number, now: number): void {
    this.#database.run(
      `DELETE FROM incidents WHERE state = 'closed' AND last_seen_at < ? AND muted_until <= ?`,
      time,
      now,
    );
  }

  #select(clauses: string, ...values: (string | number)[]): Incident[] {
    return this.#database
      .all<Row>(`${SELECT} ${clauses}`, ...values)
      .map((row) => ({ ...row, details: JSON.parse(row.details) as IncidentDetails }));
  }
}
