import { ONGOING, type Timeline } from '../timeline/index.ts';
import { hasRecovered, isCounted, type Incident } from './incident.ts';
import { inThePast, readable } from './titles.ts';

/** Keeps an incident's entry in the timeline up to date. */
export function recordInTimeline(timeline: Timeline, incident: Incident, now: number): void {
  const { id, subject, state, title, details, conversation, startedAt, lastSeenAt } = incident;
  const counted = isCounted(incident);
  const end = counted || hasRecovered(incident) ? lastSeenAt : (details.resolvedAt ?? now);
  timeline.record({
    // A state that is muted fails again under the same number, and each time is an entry.
    key: counted ? `incident-${id}` : `incident-${id}-${startedAt}`,
    subject,
    kind: details.down && !counted ? 'downtime' : 'incident',
    text: counted ? readable(title) : inThePast(title),
    at: startedAt,
    until: state === 'open' ? (details.wellSince ?? ONGOING) : end,
    incident: id,
    conversation,
  });
}
