// What the owner decides about an incident: to mute it or to resolve it. Either holds for its whole
// card if it heads one. It runs inside a transaction.
import { DAY } from '../../core/base/clock.ts';
import { cardIdOf, FOR_EVER, isCounted, isOneKind, type Incident } from './incident.ts';
import { endOutage, isCause, leadOf } from './outages.ts';
import { whenMuted } from './rate.ts';
import type { IncidentStore } from './store.ts';

/** A time of 0 ends the mute. */
export function mute(store: IncidentStore, incident: Incident, until: number, now: number): void {
  for (const one of withItsCard(store, incident)) {
    const mutedUntil = until === FOR_EVER && !isOneKind(one) ? now + DAY : until;
    store.save({ ...one, mutedUntil }, { showsOnCard: false });
    for (const known of until ? store.known.countedBy(one) : []) {
      store.known.save(one, { ...known, rate: whenMuted(known.rate, known.lastSeenAt, now) });
    }
  }
}

/** Returns the incidents that it has resolved. A mute ends too, so that a regression is heard. */
export function resolve(store: IncidentStore, incident: Incident, now: number): Incident[] {
  const all = [incident, ...successorOf(store, incident)].flatMap((one) =>
    // An error that came with an outage is a bug of its own, and may outlast it.
    withItsCard(store, one).filter((other) => isCounted(one) || !isCause(other)),
  );
  const due = all.filter(
    (one) => !one.details.resolvedAt && (isCounted(one) || one.state === 'open'),
  );

  for (const one of due)
    store.close({ ...one, mutedUntil: 0 }, { resolvedAt: now, wellSince: undefined });
  for (const one of due) if (!isCounted(one)) endOutage(store, one, now);
  return due;
}

function withItsCard(store: IncidentStore, incident: Incident): Incident[] {
  const onCard = store.onCard(cardIdOf(incident));
  return leadOf(onCard).id === incident.id ? onCard : [incident];
}

/** The later incident that counts the same error, after a spike or a return. */
function successorOf(store: IncidentStore, incident: Incident): Incident[] {
  const id = isOneKind(incident) ? store.known.find(incident, incident.key)?.incident : undefined;
  const later = id && id !== incident.id ? store.get(id) : undefined;
  return later && isOneKind(later) ? [later] : [];
}
