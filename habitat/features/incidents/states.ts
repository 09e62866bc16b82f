// Decides when a state that fails becomes an incident, and when it has recovered. It runs inside a
// transaction.
import { HOUR, MINUTE } from '../../core/base/clock.ts';
import type { Database } from '../../core/store/database.ts';
import { storedSubject, type Subject } from '../../machines/subject.ts';
import type { Incident } from './incident.ts';
import { endOutage } from './outages.ts';
import type { Failing, NotFailing, Origin, Report } from './report.ts';
import type { Source } from './source.ts';
import type { IncidentStore } from './store.ts';

/** What fails again soon after it recovered has to stay well this long to be believed. */
const FLAPPING_WITHIN_MS = HOUR;
const STEADY_MS = 5 * MINUTE;
/** Two failures further apart than this, as with a long stop in between, confirm nothing. */
const CONFIRM_WITHIN_MS = 5 * MINUTE;

/**
 * One failed request may be a restart or a hiccup, so a failure that does not say when it began has
 * to come in two rounds in a row. Returns a round's reports without those that are only suspects.
 * A failure that `isExcused` stays a suspect, so that it keeps its start if it outlasts the excuse.
 */
export function confirmed(
  database: Database,
  {
    subject,
    open,
    isExcused,
  }: { subject: Subject; open: Incident[]; isExcused(this: void, report: Report): boolean },
  reports: Report[],
  now: number,
): Report[] {
  const setting = `suspects:${storedSubject(subject)}`;
  const before = database.setting<{ at: number; names: string[] }>(setting);
  const nameOf = ({ source, key }: Report | Incident): string => `${source} ${key}`;
  const isRecent = before && now - before.at <= CONFIRM_WITHIN_MS;
  const believed = new Set([...open.map(nameOf), ...(isRecent ? before.names : [])]);
  const isUndated = (report: Report): boolean =>
    report.state === 'failing' && report.since === undefined;

  const names = reports
    .filter((one) => isUndated(one) && (!believed.has(nameOf(one)) || isExcused(one)))
    .map(nameOf);
  const at = isRecent && names.some((name) => before.names.includes(name)) ? before.at : now;
  if (names.length > 0) database.saveSetting(setting, { at, names });
  else if (before) database.saveSetting(setting, undefined);

  // The first failure lies in the future if the date has been set back since.
  const since = Math.min(before?.at ?? now, now);
  return reports
    .filter((report) => !names.includes(nameOf(report)))
    .map((report) => (isUndated(report) ? { ...report, since } : report));
}

/** Returns the incident that it has raised, if any. `extra` is added to the details of that one. */
export function recordState(
  store: IncidentStore,
  report: Origin & (Failing | NotFailing),
  source: Source,
  extra: Incident['details'],
  now: number,
): Incident | undefined {
  const latest = store.latest(report, report.key);
  if (report.state !== 'failing') {
    const isOver = report.state === 'well' && latest?.state === 'open';
    if (isOver) mend(store, { ...latest, data: report.data ?? latest.data }, now);
    return undefined;
  }

  const {
    title,
    sample = '',
    data = null,
    conversation,
    since = now,
    wasTold,
    isFatal,
    down,
    hidesApp,
  } = report;
  const words = { title, sample, data, conversation };
  const details = { ...extra, isFatal, down, hidesApp };
  if (latest?.state === 'open') {
    update(store, latest, words, { isFatal, down, machine: extra.machine });
    return undefined;
  }
  if (latest && latest.mutedUntil > now) {
    const kept = { ...details, commits: [], card: latest.details.card };
    store.save({ ...latest, ...words, state: 'open', startedAt: Math.round(since), details: kept });
    return undefined;
  }

  const isSoonAfter =
    latest && !latest.details.resolvedAt && now - latest.lastSeenAt < FLAPPING_WITHIN_MS;
  const flapping = !source.neverFlaps && isSoonAfter;
  const added = store.add(report, 'failing', since, now);
  const incident = { ...added, count: 1, details: { ...details, flapping, wasTold } };
  store.save(incident);
  return incident;
}

/** Ends an incident whose state is well. One that flaps has to stay well for a while first. */
export function mend(store: IncidentStore, incident: Incident, now: number): void {
  const { details } = incident;
  const wellSince = Math.min(details.wellSince ?? now, now);
  if (details.flapping && now - wellSince < STEADY_MS) {
    store.save({ ...incident, details: { ...details, wellSince } }, { showsOnCard: false });
  } else {
    store.close({ ...incident, lastSeenAt: wellSince }, { wellSince: undefined });
    endOutage(store, incident, now);
  }
}

/** A state goes on failing. Its card is edited only if its words have changed. */
function update(
  store: IncidentStore,
  incident: Incident,
  words: Partial<Incident>,
  nature: Incident['details'],
): void {
  const updated = { ...incident, ...words };
  const hasChanged = JSON.stringify(updated) !== JSON.stringify(incident);
  const { wellSince, down } = incident.details;
  if (!hasChanged && wellSince === undefined && down === nature.down) return;

  const details = {
    ...incident.details,
    ...nature,
    wellSince: undefined,
    ...(hasChanged && { hasChanged }),
  };
  store.save({ ...updated, details }, { showsOnCard: hasChanged });
}
