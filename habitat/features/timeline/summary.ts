// A story in one line: how long it was down, how much went wrong, and what was done.
import { formatDuration } from '../../core/base/clock.ts';
import { plural } from '../../core/base/text.ts';
import type { Entry, Kind, Period } from './entry.ts';
import type { Story } from './story.ts';

/** Plain text, or undefined when there is nothing to count. */
export function summarise({ entries, errors, period }: Story): string | undefined {
  const ofKind = (kind: Kind): Entry[] => entries.filter((entry) => entry.kind === kind);
  const counted = (count: number, noun: string): string[] => (count ? [plural(count, noun)] : []);

  const facts = [
    ...downtimeOf(ofKind('downtime'), period),
    ...counted(ofKind('incident').length, 'incident'),
    ...counted(
      errors.reduce((sum, { count }) => sum + count, 0),
      'error',
    ),
    ...counted(ofKind('restart').length, 'restart'),
    ...counted(ofKind('deploy').length, 'deploy'),
  ];
  return facts.join(' · ') || undefined;
}

function downtimeOf(entries: Entry[], period: Period): string[] {
  const bySubject = Map.groupBy(entries, ({ subject }) => subject.project ?? subject.machine);
  return [...bySubject].map(([name, its]) => {
    const who = bySubject.size > 1 ? `${name} down` : 'down';
    return `${who} ${formatDuration(timeCovered(its, period))}`;
  });
}

/** A dead app and its failing health check overlap, and that time counts once. */
function timeCovered(oldestFirst: Entry[], period: Period): number {
  let [total, reached] = [0, period.since];
  for (const { at, until = at } of oldestFirst) {
    const end = Math.min(until, period.until);
    total += Math.max(0, end - Math.max(at, reached));
    reached = Math.max(reached, end);
  }
  return total;
}
