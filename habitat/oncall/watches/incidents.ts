import type { Database } from '../../store/database.ts';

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
  startedAt: number;
  /** For an absence that is over, when it ended. */
  lastSeenAt: number;
  mutedUntil: number;
  /** When its card was last posted, or 0. */
  shownAt: number;
}

interface IncidentDetails {
  /** The commits just before it began, newest first. Unset until they have been looked up. */
  commits?: { id: string; subject: string; at: number }[];
  /** For a storm: how many patterns it holds, and the commonest of them. */
  patterns?: number;
  top?: { template: string; count: number }[];
  /** Set when it was closed because its watch ended, and not because the trouble did. */
  unwatched?: boolean;
}

type NewIncident = Pick<Incident, 'projectId' | 'kind' | 'title' | 'source' | 'sample'>;
type Row = Omit<Incident, 'details'> & { details: string };

const SELECT = `
  SELECT id, project AS projectId, kind, state, title, source, sample, count, details,
    started_at AS startedAt, last_seen_at AS lastSeenAt, muted_until AS mutedUntil,
    shown_at AS shownAt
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

  /** The open incidents whose card is behind, and the closed ones that have not said so. */
  changed(projectId: string): Incident[] {
    return this.#select('WHERE changed AND project = ? ORDER BY id', projectId);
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
          ...[projectId, id, title, time],
        )
      : state === 'open';
    if (seen || lastSeenAt > time) return true;
    return this.#database.get('SELECT 1 FROM watches WHERE project = ?', projectId)
      ? false
      : undefined;
  }

  add({ projectId, kind, title, source, sample }: NewIncident, startedAt: number): Incident {
    const { id } = this.#database.run(
      `INSERT INTO incidents VALUES (NULL, ?, ?, 'open', ?, ?, ?, 0, '{}', ?, ?, 0, 0, 1)`,
      ...[projectId, kind, title, source, sample, startedAt, startedAt],
    );
    return this.get(id) as Incident;
  }

  /** Saves an incident that was read in the same transaction, and marks its card as behind. */
  save({ id, kind, state, title, count, details, lastSeenAt, mutedUntil }: Incident): void {
    this.#database.run(
      `UPDATE incidents SET kind = ?, state = ?, title = ?, count = ?, details = ?,
         last_seen_at = ?, muted_until = ?, changed = 1
       WHERE id = ?`,
      ...[kind, state, title, count, JSON.stringify(details), lastSeenAt, mutedUntil, id],
    );
  }

  markShown(id: number, now: number): void {
    this.#database.run('UPDATE incidents SET shown_at = ?, changed = 0 WHERE id = ?', now, id);
  }

  #select(clauses: string, ...values: (string | number)[]): Incident[] {
    return this.#database
      .all<Row>(`${SELECT} ${clauses}`, ...values)
      .map((row) => ({ ...row, details: JSON.parse(row.details) as IncidentDetails }));
  }
}
