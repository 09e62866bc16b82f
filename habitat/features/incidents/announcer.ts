// Brings cards up to date with incidents. An incident says on disk that its card is behind, so
// nothing that was noticed goes unsaid after a crash.
import { HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';
import { cardOf, recoveryOf } from './card.ts';
import { commitsBefore } from './commits.ts';
import type { IncidentsContext } from './context.ts';
import { cardIdOf, isCounted, type Incident } from './incident.ts';
import { leadOf } from './outages.ts';
import type { Source, Wording } from './source.ts';
import type { IncidentStore } from './store.ts';
import type { FullWording, View } from './view.ts';

/** The least time between two edits of a card that keeps changing. */
const PAUSE_MS = 3 * SECOND;

type Rewording = (incident: Incident, wording: Wording) => FullWording;

export class Announcer {
  readonly #context: IncidentsContext;
  readonly #store: IncidentStore;
  readonly #sources: Map<string, Source>;
  /** The searches for commits that are under way, by incident. */
  readonly #lookUps = new Map<number, Promise<void>>();
  #reword: Rewording = (_, wording) => wording;

  constructor(context: IncidentsContext, store: IncidentStore, sources: Map<string, Source>) {
    this.#context = context;
    this.#store = store;
    this.#sources = sources;
  }

  /** Lets another feature add what it knows to the wording of any source. */
  reword(rewording: Rewording): void {
    this.#reword = rewording;
  }

  /** An incident that heads a shared card comes with the others on it. */
  viewOf(incident: Incident): View {
    const card = this.viewOfCard(incident);
    return card.incident.id === incident.id ? card : this.#viewAlone(incident);
  }

  /** The card that an incident is on, which another may head. */
  viewOfCard(incident: Incident): View {
    const onCard = this.#store.onCard(cardIdOf(incident));
    const lead = leadOf(onCard);
    const others = onCard.filter((one) => one !== lead).map((one) => this.#viewAlone(one));
    return { ...this.#viewAlone(lead), others };
  }

  /** Where its card goes. Undefined until there is an owner to tell. */
  destinationOf({ subject: { project }, conversation }: Incident): string | undefined {
    const { conversations } = this.#context;
    return conversation ?? (project ? conversations.alertsFor(project) : conversations.home());
  }

  /** Posts the cards that are due, and returns the incidents whose cards are still behind. */
  postDue(): Incident[] {
    const { clock, database } = this.#context;
    const now = clock.now();
    const isReady = (changed: Incident[]): boolean =>
      changed.some((one) => isDue(one, now) && this.destinationOf(one) !== undefined) &&
      !changed.some((one) => this.#lacksCommits(one));
    const byCard = (incidents: Incident[]): Incident[][] => [
      ...Map.groupBy(incidents, cardIdOf).values(),
    ];

    const behind = this.#store.changed();
    if (!byCard(behind).some(isReady)) return behind;
    return database.transaction(() => {
      // They are read again under the lock, because another process may report too.
      for (const changed of byCard(this.#store.changed()).filter(isReady)) this.#post(changed, now);
      return this.#store.changed();
    });
  }

  /** Starts to look for the commits that these cards wait for, and posts each when it has them. */
  lookUpCommits(incidents: Incident[], signal: AbortSignal): void {
    const { database, logger } = this.#context;

    for (const incident of incidents.filter((one) => this.#lacksCommits(one))) {
      const { id } = incident;
      if (this.#lookUps.has(id)) continue;
      const lookUp = commitsBefore(this.#context, incident, signal)
        .then((commits) => {
          if (signal.aborted) return;
          database.transaction(() => {
            const current = this.#store.get(id);
            if (current) this.#store.save({ ...current, details: { ...current.details, commits } });
            this.postDue();
          });
        })
        .catch((error: unknown) => logger.error('Could not post an alert', { error }))
        .finally(() => this.#lookUps.delete(id));
      this.#lookUps.set(id, lookUp);
    }
  }

  async idle(): Promise<void> {
    await Promise.all(this.#lookUps.values());
  }

  #viewAlone(incident: Incident): View {
    const { clock, machines, workspace } = this.#context;
    const { subject } = incident;
    const isHere = subject.machine === machines.local.id;
    return {
      incident,
      wording: this.#wordingOf(incident),
      subjectName: isHere ? machines.local.name : (subject.project ?? subject.machine),
      others: [],
      now: clock.now(),
      timeZone: workspace.timeZone(),
    };
  }

  /** A source that fails to word one incident must not hold back that card, or any other. */
  #wordingOf(incident: Incident): FullWording {
    try {
      return this.#reword(incident, this.#sources.get(incident.source)?.describe?.(incident) ?? {});
    } catch (error) {
      this.#context.logger.error('Could not word an incident', { incident: incident.id, error });
      return {};
    }
  }

  #lacksCommits(incident: Incident): boolean {
    if (incident.details.commits || !incident.subject.project) return false;
    return Boolean(this.#wordingOf(incident).showsCommits);
  }

  /** Takes the incidents of one card that have changed. */
  #post(changed: Incident[], now: number): void {
    const { conversations } = this.#context;
    const view = this.viewOfCard(changed[0] as Incident);
    const { incident: lead, others } = view;
    const onCard = [lead, ...others.map(({ incident }) => incident)];
    const to = this.destinationOf(lead) as string;
    const hasCard = lead.shownAt > 0 || !lead.details.wasTold;

    if (hasCard && onCard.some(({ mutedUntil }) => mutedUntil <= now))
      conversations.post(to, cardOf(view));
    if (lead.mutedUntil <= now) {
      // A card that goes out for the first time makes its own sound.
      if (lead.details.hasChanged && lead.state === 'open' && (lead.shownAt > 0 || !hasCard)) {
        conversations.post(to, view.wording.reminder);
      }
      if (!changed.every(isCounted))
        conversations.post(to, recoveryOf(view), `recovered-${cardIdOf(lead)}`);
    }

    for (const incident of changed) {
      const { hasChanged, ...details } = incident.details;
      if (hasChanged) this.#store.save({ ...incident, details });
      this.#store.markShown(incident.id, hasCard ? now : 0);
    }
  }
}

/** A count is live while someone may be looking at it, and then spares the chat's rate limit. */
function isDue(incident: Incident, now: number): boolean {
  const { state, shownAt, raisedAt, details } = incident;
  if (state === 'closed' || !isCounted(incident)) return true;

  const age = now - raisedAt;
  // A new kind in a summary is news, and not only a count.
  const isLive = age < MINUTE || (details.grewAt ?? 0) >= shownAt;
  const pause = isLive ? PAUSE_MS : age < HOUR ? 30 * SECOND : 5 * MINUTE;
  // A card that was posted in the future shows that the date has been set back.
  return now - shownAt >= pause || now < shownAt;
}
