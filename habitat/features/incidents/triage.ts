// Decides what each error means for the owner: a higher count on a card, a new card, or a place in
// a summary. It runs inside one transaction.
import { HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';
import { plural } from '../../core/base/text.ts';
import type { Database } from '../../core/store/database.ts';
import { Incidents, isAboutErrors, type ErrorKind, type Incident } from './incidents.ts';
import { KnownPatterns, type KnownPattern, type Occurrence } from '../sources/known-patterns.ts';
import { afterSpike, counted, freshRate, hasReturned, isSpiking, QUIET_MS } from './rate.ts';
import type { Sighting } from '../sources/sightings.ts';

/** A project's new cards. What is over either limit goes into a summary. */
const CARDS_AT_ONCE = 3;
const CARDS_AN_HOUR = 10;
/** A pattern that follows a storm's last so closely is part of it. */
const STORM_LULL_MS = 10 * SECOND;
/** An edit makes no sound, so even a project that is past its cards gets a new summary this often. */
const BETWEEN_SUMMARIES_MS = 15 * MINUTE;
const STORM_PATTERNS_SHOWN = 5;

interface Alert {
  kind: ErrorKind;
  occurrence: Occurrence;
  pattern: KnownPattern;
}

export class Triage {
  readonly #projectId: string;
  readonly #incidents: Incidents;
  readonly #patterns: KnownPatterns;

  constructor(database: Database, projectId: string) {
    this.#projectId = projectId;
    this.#incidents = new Incidents(database);
    this.#patterns = new KnownPatterns(database, projectId);
  }

  /** A backlog arrives all at once, so it says nothing about a rate. */
  record(sightings: Sighting[], now: number, isBacklog: boolean): void {
    if (sightings.length === 0) return;
    const alerts: Alert[] = [];

    const patterns = this.#patterns.recognise(sightings).map((occurrence) => {
      const { known, template, shapes, count, lastAt } = occurrence;
      const pattern = {
        ...(known ?? { rate: freshRate(now), incident: 0 }),
        template,
        shapes,
        lastSeenAt: Math.max(lastAt, known?.lastSeenAt ?? 0),
      };
      pattern.rate = counted(pattern.rate, isBacklog ? 0 : count, now);

      const kind = this.#judge(occurrence, pattern, now);
      if (kind) alerts.push({ kind, occurrence, pattern });
      return pattern;
    });

    if (alerts.length > 0) this.#raise(alerts, now);
    this.#patterns.save(patterns);
  }

  closeQuiet(now: number): void {
    for (const incident of this.#incidents.open(this.#projectId)) {
      const { lastSeenAt, raisedAt } = incident;
      if (isAboutErrors(incident) && now - Math.max(lastSeenAt, raisedAt) >= QUIET_MS) {
        this.#incidents.save({ ...incident, state: 'closed' });
      }
    }
  }

  /** Counts an occurrence on the card that it has, or says what kind of card it needs. */
  #judge(occurrence: Occurrence, pattern: KnownPattern, now: number): ErrorKind | undefined {
    const { known } = occurrence;
    if (!known) return 'new';
    const incident = this.#incidents.get(known.incident);
    if (!incident || (incident.details.unwatched && incident.mutedUntil <= now)) return 'returned';

    const gap = occurrence.firstAt - known.lastSeenAt;
    const longestGap = Math.max(gap, known.rate.longestGap);
    pattern.rate = { ...pattern.rate, longestGap };

    if (incident.mutedUntil <= now) {
      if (hasReturned(known.rate, gap)) {
        pattern.rate = counted(freshRate(now, longestGap), occurrence.count, now);
        this.#close(incident, false);
        return 'returned';
      }
      if (isSpiking(pattern.rate, now)) {
        pattern.rate = afterSpike(pattern.rate, now);
        this.#close(incident, true);
        return 'spiking';
      }
    }
    this.#incidents.save(withOccurrence(incident, occurrence));
    return undefined;
  }

  #close(incident: Incident, superseded: boolean): void {
    if (incident.kind === 'storm' || incident.state === 'closed') return;
    const details = { ...incident.details, superseded };
    this.#incidents.save({ ...incident, state: 'closed', details });
  }

  #raise(alerts: Alert[], now: number): void {
    const recent = this.#incidents.raisedSince(this.#projectId, now - HOUR).filter(isAboutErrors);
    const storm = recent.find(({ kind }) => kind === 'storm');
    const lull = now - (storm?.details.grewAt ?? -Infinity);
    const isOverBudget = recent.length + alerts.length > CARDS_AN_HOUR;

    if (alerts.length > CARDS_AT_ONCE || isOverBudget || lull <= STORM_LULL_MS) {
      // A storm that has been calm for a while is over, and the next has to be announced.
      const isYoung = now - (storm?.raisedAt ?? -Infinity) < BETWEEN_SUMMARIES_MS;
      const goesOn = lull < MINUTE || (recent.length >= CARDS_AN_HOUR && isYoung);
      this.#summarise(alerts, goesOn ? storm : undefined, now);
      return;
    }

    for (const { kind, occurrence, pattern } of alerts) {
      const incident = withOccurrence(this.#open(kind, occurrence, now), occurrence);
      if (kind === 'spiking') {
        incident.count = pattern.rate.count;
        incident.details = { usualPerMinute: pattern.rate.usual };
      }
      this.#incidents.save(incident);
      pattern.incident = incident.id;
    }
  }

  #summarise(alerts: Alert[], ongoing: Incident | undefined, now: number): void {
    let storm = ongoing ?? this.#open('storm', (alerts[0] as Alert).occurrence, now);
    for (const { occurrence, pattern } of alerts) {
      storm = withOccurrence(storm, occurrence);
      pattern.incident = storm.id;
    }

    const patterns = (storm.details.patterns ?? 0) + alerts.length;
    this.#incidents.save({
      ...storm,
      title: patterns === 1 ? storm.title : plural(patterns, 'different error'),
      details: { ...storm.details, patterns, grewAt: now },
    });
  }

  #open(kind: ErrorKind, { template, source, sample, firstAt }: Occurrence, now: number): Incident {
    const incident = { projectId: this.#projectId, kind, title: template, source, sample };
    return this.#incidents.add({ ...incident, startedAt: firstAt, raisedAt: now });
  }
}

function withOccurrence(incident: Incident, { template, count, lastAt }: Occurrence): Incident {
  const updated: Incident = {
    ...incident,
    state: 'open',
    details: { ...incident.details, unwatched: undefined },
    count: incident.count + count,
    lastSeenAt: Math.max(incident.lastSeenAt, lastAt),
  };
  if (incident.kind !== 'storm') return { ...updated, title: template };

  const { top = [] } = incident.details;
  const earlier = top.find((pattern) => pattern.template === template)?.count ?? 0;
  const others = top.filter((pattern) => pattern.template !== template);
  const ranked = [...others, { template, count: earlier + count }].sort(
    (a, b) => b.count - a.count,
  );
  return {
    ...updated,
    details: { ...updated.details, top: ranked.slice(0, STORM_PATTERNS_SHOWN) },
  };
}
