// A subject's budget of cards, and the summaries that take what is over it. Fatal errors, regressions
// and symptoms each have a budget of their own, so that a storm of one sort hides no other.
import { HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';
import { plural } from '../../core/base/text.ts';
import { isCounted, type Incident, type Kind, type Sort } from './incident.ts';
import type { Origin } from './report.ts';
import type { IncidentStore } from './store.ts';

const CARDS_AT_ONCE = 3;
const CARDS_AN_HOUR = 10;
/** A kind of event that follows a summary's last so closely joins it. */
const LULL_MS = 10 * SECOND;
/** An edit makes no sound, so even a subject that is past its budget gets a new summary this often. */
const BETWEEN_SUMMARIES_MS = 15 * MINUTE;
const COMMONEST_KEPT = 5;
const NEWEST_KEPT = 20;

/** Where this many alerts of one sort go: on cards of their own, a new summary, or one that goes on. */
export function placeFor(
  store: IncidentStore,
  { subject, source, sort, count }: Origin & { sort: Sort; count: number },
  now: number,
): 'cards' | 'summary' | Incident {
  const recent = store
    .raisedSince(subject, now - HOUR)
    .filter((one) => isCounted(one) && (one.details.sort ?? 'plain') === sort);
  const summary = recent.find((one) => one.reason === 'summary' && one.source === source);
  // The date may have been set back since, and that must not hold a summary open.
  const ageOf = (time = -Infinity): number => Math.abs(now - time);
  const lull = ageOf(summary?.details.grewAt);
  const isWithinBudget = count <= CARDS_AT_ONCE && recent.length + count <= CARDS_AN_HOUR;
  if (isWithinBudget && lull > LULL_MS) return 'cards';
  if (!summary || summary.state === 'closed' || summary.details.outageEndedAt) return 'summary';

  const isYoung = ageOf(summary.raisedAt) < BETWEEN_SUMMARIES_MS;
  // A mute is for the storm that the owner saw, and not for whatever comes later or is fatal.
  if (summary.mutedUntil > now && (!isYoung || sort === 'fatal')) return 'summary';
  // A summary that has not grown for a while is over, and the next has to be announced.
  return lull < MINUTE || (recent.length >= CARDS_AN_HOUR && isYoung) ? summary : 'summary';
}

/** A summary with further kinds, which are given oldest first. */
export function withKinds(summary: Incident, fresh: Kind[], noun: string, now: number): Incident {
  const { sort = 'plain', kinds: before = 0, newest = [] } = summary.details;
  const kinds = before + fresh.length;
  const what = {
    plain: `different ${noun}`,
    fatal: `different fatal ${noun}`,
    regression: 'different regression',
    exit: 'different exit',
    symptom: 'different failing request',
  }[sort];
  return {
    ...summary,
    title: kinds === 1 ? summary.title : plural(kinds, what),
    details: {
      ...summary.details,
      kinds,
      newest: [...fresh.toReversed(), ...newest].slice(0, NEWEST_KEPT),
      grewAt: now,
    },
  };
}

/** A summary with more of one kind. */
export function withMoreOf(summary: Incident, { title, count }: Kind): Incident {
  const { top = [], newest = [] } = summary.details;
  const earlier = [...top, ...newest].find((kind) => kind.title === title)?.count ?? 0;
  const counted = { title, count: earlier + count };
  const ranked = [...top.filter((kind) => kind.title !== title), counted].sort(
    (a, b) => b.count - a.count,
  );
  return {
    ...summary,
    details: {
      ...summary.details,
      top: ranked.slice(0, COMMONEST_KEPT),
      newest: newest.map((kind) => (kind.title === title ? counted : kind)),
    },
  };
}
