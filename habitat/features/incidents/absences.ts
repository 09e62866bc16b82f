// Turns the findings of checks into incidents, and ends them.
import { HOUR, MINUTE } from '../../core/base/clock.ts';
import type { Finding } from '../sources/checks.ts';
import { isAboutErrors, type Incident, type Incidents } from './incidents.ts';

/** What fails again soon after it recovered has to stay well this long to be believed. */
const FLAPPING_WITHIN_MS = HOUR;
const STEADY_MS = 5 * MINUTE;

const keyOf = ({ kind, source }: Finding | Incident): string => `${kind} ${source}`;

export class Absences {
  readonly #incidents: Incidents;
  readonly #projectId: string;
  /** What failed at the last check and is not yet an incident, with when that was. */
  #suspects = new Map<string, number>();
  readonly #wellSince = new Map<number, number>();

  constructor(incidents: Incidents, projectId: string) {
    this.#incidents = incidents;
    this.#projectId = projectId;
  }

  get hasSuspects(): boolean {
    return this.#suspects.size > 0;
  }

  /** With `isBlind`, a finding that is missing is unknown rather than gone. */
  record(findings: Finding[], now: number, isBlind: boolean): void {
    const open = this.#incidents.open(this.#projectId).filter((known) => !isAboutErrors(known));
    const suspects = new Map<string, number>();

    for (const finding of findings) {
      const { trouble } = finding;
      const key = keyOf(finding);
      if (!trouble || open.some((incident) => keyOf(incident) === key)) continue;

      // One failed request is a restart or a hiccup. An age is a fact.
      const since = trouble.since ?? this.#suspects.get(key);
      if (since === undefined) suspects.set(key, now);
      else this.#raise(finding, { ...trouble, since }, now);
    }
    this.#suspects = suspects;

    for (const incident of open) {
      const finding = findings.find((candidate) => keyOf(candidate) === keyOf(incident));
      if (finding?.trouble) this.#wellSince.delete(incident.id);
      else if (finding || (incident.kind === 'unreadable' && !isBlind)) this.#mend(incident, now);
      else if (!isBlind) this.#incidents.abandon(incident);
    }
  }

  #raise({ kind, source }: Finding, trouble: Required<Finding['trouble'] & {}>, now: number): void {
    const projectId = this.#projectId;
    const previous = this.#incidents.latest(projectId, kind, source);
    if (previous && previous.mutedUntil > now) {
      this.#incidents.save({ ...previous, state: 'open', details: { commits: [] } });
      return;
    }

    const { title, cause: sample, since: startedAt } = trouble;
    const fresh = { projectId, kind, title, source, sample, startedAt, raisedAt: now };
    const flapping = previous && now - previous.lastSeenAt < FLAPPING_WITHIN_MS;
    this.#incidents.save({ ...this.#incidents.add(fresh), count: 1, details: { flapping } });
  }

  #mend(incident: Incident, now: number): void {
    const since = this.#wellSince.get(incident.id) ?? now;
    this.#wellSince.set(incident.id, since);
    if (incident.details.flapping && now - since < STEADY_MS) return;

    this.#wellSince.delete(incident.id);
    this.#incidents.save({ ...incident, state: 'closed', lastSeenAt: since });
  }
}
