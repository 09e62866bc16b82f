// Decides when a state that fails becomes an incident, and when it has recovered. It runs inside a
// transaction.
import { HOUR, MINUTE } from '../../core/base/clock.ts';
import type { Database } from '../../core/store/database.ts';
import type { Incident } from './incident.ts';
import type { Failing, NotFailing, Origin } from './report.ts';
import type { Source } from './source.ts';
import { storedSubject, type IncidentStore } from './store.ts';

/** What fails again soon after it recovered has to stay well this long to be believed. */
const FLAPPING_WITHIN_MS = HOUR;
const STEADY_MS = 5 * MINUTE;
/** Two failures further apart than this, as with a long stop in between, confirm nothing. */
const CONFIRM_WITHIN_MS = 5 * MINUTE;

const OF_KEY = 'subject = ? AND source = ? AND key = ?';

export class States {
  readonly #database: Database;
  readonly #store: IncidentStore;

  constructor(database: Database, store: IncidentStore) {
    this.#database = database;
    this.#store = store;
  }

  /** Returns whether it is a failure that waits for a second look. */
  record(report: Origin & (Failing | NotFailing), source: Source, now: number): boolean {
    if (report.state === 'unknown') return false;
    const suspectSince = this.#takeSuspect(report, now);
    const latest = this.#store.latest(report, report.key);

    if (report.state !== 'failing') {
      if (latest?.state === 'open') this.mend({ ...latest, data: report.data ?? latest.data }, now);
    } else if (latest?.state === 'open') {
      this.#update(latest, report);
    } else {
      // One failed request may be a restart or a hiccup, so a polled failure has to come twice.
      const since = report.since ?? (source.check ? suspectSince : now);
      if (since === undefined) this.#suspect(report, now);
      else this.#raise({ ...report, since }, source, latest, now);
      return since === undefined;
    }
    return false;
  }

  /** Ends an incident whose state is well. One that flaps has to stay well for a while first. */
  mend(incident: Incident, now: number): void {
    const { details } = incident;
    const wellSince = Math.min(details.wellSince ?? now, now);
    if (details.flapping && now - wellSince < STEADY_MS) {
      this.#store.save({ ...incident, details: { ...details, wellSince } }, { showsOnCard: false });
    } else {
      this.#store.close({ ...incident, lastSeenAt: wellSince }, { wellSince: undefined });
    }
  }

  /** The keys that have failed once, and are not yet incidents. */
  suspects({ subject, source }: Origin): string[] {
    const sql = 'SELECT key FROM suspects WHERE subject = ? AND source = ?';
    const rows = this.#database.all<{ key: string }>(sql, storedSubject(subject), source);
    return rows.map(({ key }) => key);
  }

  prune(now: number): void {
    this.#database.run('DELETE FROM suspects WHERE since < ?', now - CONFIRM_WITHIN_MS);
  }

  #update(incident: Incident, { title, sample = '', data = null, conversation }: Failing): void {
    const hasChanged =
      JSON.stringify([title, sample, data]) !==
      JSON.stringify([incident.title, incident.sample, incident.data]);
    if (!hasChanged && incident.details.wellSince === undefined) return;

    const details = {
      ...incident.details,
      wellSince: undefined,
      ...(hasChanged && { hasChanged }),
    };
    this.#store.save(
      { ...incident, title, sample, data, conversation, details },
      { showsOnCard: hasChanged },
    );
  }

  #raise(
    report: Origin & Failing & { since: number },
    source: Source,
    previous: Incident | undefined,
    now: number,
  ): void {
    const { title, sample = '', data, conversation, since: startedAt, wasTold } = report;
    if (previous && previous.mutedUntil > now) {
      const details = { commits: [] };
      this.#store.save({ ...previous, state: 'open', title, sample, data, conversation, details });
      return;
    }

    const flapping =
      !source.neverFlaps && previous && now - previous.lastSeenAt < FLAPPING_WITHIN_MS;
    const incident = this.#store.add(report, { reason: 'failing', startedAt, raisedAt: now });
    this.#store.save({ ...incident, count: 1, details: { flapping, wasTold } });
  }

  #suspect({ subject, source, key }: Origin & Failing, now: number): void {
    const sql = 'INSERT INTO suspects (subject, source, key, since) VALUES (?, ?, ?, ?)';
    this.#database.run(sql, storedSubject(subject), source, key, now);
  }

  /** Ends a suspicion, and returns when it began if that was recent. */
  #takeSuspect(
    { subject, source, key }: Origin & { key: string },
    now: number,
  ): number | undefined {
    const values = [storedSubject(subject), source, key];
    const sql = `SELECT since FROM suspects WHERE ${OF_KEY}`;
    const suspect = this.#database.get<{ since: number }>(sql, ...values);
    if (!suspect) return undefined;

    this.#database.run(`DELETE FROM suspects WHERE ${OF_KEY}`, ...values);
    // If the date has been set back since, the two failures still followed each other.
    return now - suspect.since <= CONFIRM_WITHIN_MS ? Math.min(suspect.since, now) : undefined;
  }
}
