// Decides what each event means for the owner: a higher count on a card, a new card, or a place in
// a summary. It runs inside a transaction.
import { HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';
import { plural } from '../../core/base/text.ts';
import { isCounted, type Incident } from './incident.ts';
import type { KnownEvent } from './known-events.ts';
import { afterSpike, counted, freshRate, hasReturned, isSpiking, QUIET_MS } from './rate.ts';
import type { Occurred, Origin } from './report.ts';
import type { Source } from './source.ts';
import type { IncidentStore } from './store.ts';

/** A subject's budget of new cards. What is over either limit goes into a summary. */
const CARDS_AT_ONCE = 3;
const CARDS_AN_HOUR = 10;
/** A kind of event that follows a summary's last so closely joins it. */
const LULL_MS = 10 * SECOND;
/** An edit makes no sound, so even a subject that is past its budget gets a new summary this often. */
const BETWEEN_SUMMARIES_MS = 15 * MINUTE;
const KINDS_SHOWN = 5;

/** All that one call has reported under one key. */
type Occurrence = Origin & Occurred & Record<'count' | 'firstAt' | 'lastAt', number>;

interface Alert {
  reason: 'new' | 'returned' | 'spiking';
  occurrence: Occurrence;
  known: KnownEvent;
}

/** Takes what one source has found in one subject, all at once. */
export function recordEvents(
  store: IncidentStore,
  reports: (Origin & Occurred)[],
  source: Source,
  now: number,
): void {
  const alerts: Alert[] = [];
  const commonestFirst = [...Map.groupBy(reports, ({ key }) => key).values()]
    .map((same) => sumOf(same, now))
    .sort((a, b) => b.count - a.count);

  const judged = commonestFirst.map((occurrence) => {
    const { key, data, count, lastAt, isBacklog } = occurrence;
    const before = store.known.find(occurrence, key);
    const known: KnownEvent = {
      key,
      data,
      rate: counted(before?.rate ?? freshRate(now), isBacklog ? 0 : count, now),
      lastSeenAt: Math.max(lastAt, before?.lastSeenAt ?? 0),
      incident: before?.incident ?? 0,
    };

    const reason = before ? judge(store, occurrence, before, known, now) : 'new';
    if (reason) alerts.push({ reason, occurrence, known });
    return { occurrence, known };
  });

  const origin = alerts[0]?.occurrence;
  if (origin) raise(store, alerts, source, now);
  for (const { occurrence, known } of judged) store.known.save(occurrence, known);
  if (origin) store.known.trim(origin);
}

export function closeIfQuiet(store: IncidentStore, incident: Incident, now: number): void {
  const { lastSeenAt, raisedAt } = incident;
  if (now - Math.max(lastSeenAt, raisedAt) >= QUIET_MS) store.close(incident);
}

/** Counts an occurrence on its card, or says why it needs a new one. Updates `known.rate`. */
function judge(
  store: IncidentStore,
  occurrence: Occurrence,
  before: KnownEvent,
  known: KnownEvent,
  now: number,
): Alert['reason'] | undefined {
  const incident = store.get(before.incident);
  if (!incident || (incident.details.unwatched && incident.mutedUntil <= now)) return 'returned';

  const gap = occurrence.firstAt - before.lastSeenAt;
  const longestGap = Math.max(gap, before.rate.longestGap);
  known.rate = { ...known.rate, longestGap };

  if (incident.mutedUntil <= now) {
    const standsAlone = incident.reason !== 'summary' && incident.state === 'open';
    if (hasReturned(before.rate, gap)) {
      known.rate = counted(freshRate(now, longestGap), occurrence.count, now);
      if (standsAlone) store.close(incident);
      return 'returned';
    }
    if (isSpiking(known.rate, now)) {
      known.rate = afterSpike(known.rate, now);
      if (standsAlone) store.close(incident, { superseded: true });
      return 'spiking';
    }
  }
  store.save(withOccurrence(incident, occurrence));
  return undefined;
}

function raise(store: IncidentStore, alerts: Alert[], source: Source, now: number): void {
  const { subject } = (alerts[0] as Alert).occurrence;
  const recent = store.raisedSince(subject, now - HOUR).filter(isCounted);
  const summary = recent.find((one) => one.reason === 'summary' && one.source === source.name);
  // The date may have been set back since, and that must not hold a summary open.
  const ageOf = (time = -Infinity): number => Math.abs(now - time);
  const lull = ageOf(summary?.details.grewAt);
  const isOverBudget = recent.length + alerts.length > CARDS_AN_HOUR;

  if (alerts.length > CARDS_AT_ONCE || isOverBudget || lull <= LULL_MS) {
    // A summary that has not grown for a while is over, and the next has to be announced.
    const isYoung = ageOf(summary?.raisedAt) < BETWEEN_SUMMARIES_MS;
    const goesOn = lull < MINUTE || (recent.length >= CARDS_AN_HOUR && isYoung);
    summarise(store, alerts, goesOn ? summary : undefined, source, now);
    return;
  }

  for (const { reason, occurrence, known } of alerts) {
    const opened = store.add(occurrence, reason, occurrence.firstAt, now);
    const incident = withOccurrence(opened, occurrence);
    if (reason === 'spiking') {
      incident.count = known.rate.count;
      incident.details = { usualPerMinute: known.rate.usual };
    }
    store.save(incident);
    known.incident = incident.id;
  }
}

function summarise(
  store: IncidentStore,
  alerts: Alert[],
  ongoing: Incident | undefined,
  source: Source,
  now: number,
): void {
  const first = (alerts[0] as Alert).occurrence;
  let summary = ongoing ?? store.add(first, 'summary', first.firstAt, now);
  for (const { occurrence, known } of alerts) {
    summary = withOccurrence(summary, occurrence);
    known.incident = summary.id;
  }

  const kinds = (summary.details.kinds ?? 0) + alerts.length;
  store.save({
    ...summary,
    title: kinds === 1 ? summary.title : plural(kinds, `different ${source.noun ?? 'event'}`),
    details: { ...summary.details, kinds, grewAt: now },
  });
}

function sumOf(reports: (Origin & Occurred)[], now: number): Occurrence {
  return {
    ...(reports[0] as Origin & Occurred),
    count: reports.reduce((sum, { count = 1 }) => sum + count, 0),
    firstAt: reports.reduce((time, { firstAt = now }) => Math.min(time, firstAt), Infinity),
    lastAt: reports.reduce((time, { lastAt = now }) => Math.max(time, lastAt), 0),
  };
}

function withOccurrence(incident: Incident, { title, count, lastAt }: Occurrence): Incident {
  const updated: Incident = {
    ...incident,
    state: 'open',
    details: { ...incident.details, unwatched: undefined },
    count: incident.count + count,
    lastSeenAt: Math.max(incident.lastSeenAt, lastAt),
  };
  if (incident.reason !== 'summary') return { ...updated, title };

  const { top = [] } = incident.details;
  const earlier = top.find((kind) => kind.title === title)?.count ?? 0;
  const others = top.filter((kind) => kind.title !== title);
  const ranked = [...others, { title, count: earlier + count }].sort((a, b) => b.count - a.count);
  return { ...updated, details: { ...updated.details, top: ranked.slice(0, KINDS_SHOWN) } };
}
