// Brings cards up to date with incidents. An incident says on disk that its card is behind, so
// nothing that was noticed goes unsaid after a crash.
import { HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { gitAt } from '../../git/run.ts';
import { cardOf, recoveryOf, type View } from './card.ts';
import type { IncidentsContext } from './context.ts';
import { isCounted, type Commit, type Incident } from './incident.ts';
import type { Source, Wording } from './source.ts';
import type { IncidentStore } from './store.ts';

const COMMITS_SHOWN = 3;
/** An alert does not wait long for git. */
const GIT_TIMEOUT_MS = 3 * SECOND;

export class Announcer {
  readonly #context: IncidentsContext;
  readonly #store: IncidentStore;
  readonly #sources: Map<string, Source>;
  /** The searches for commits that are under way, by incident. */
  readonly #lookUps = new Map<number, Promise<void>>();

  constructor(context: IncidentsContext, store: IncidentStore, sources: Map<string, Source>) {
    this.#context = context;
    this.#store = store;
    this.#sources = sources;
  }

  viewOf(incident: Incident): View {
    const { clock, machines, workspace } = this.#context;
    const { subject } = incident;
    const isHere = subject.machine === machines.local.id;
    return {
      incident,
      wording: this.#wordingOf(incident),
      subjectName: isHere ? machines.local.name : (subject.project ?? subject.machine),
      now: clock.now(),
      timeZone: workspace.timeZone(),
    };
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
    const isReady = (incident: Incident): boolean =>
      isDue(incident, now) && !this.#lacksCommits(incident) && !!this.destinationOf(incident);

    const behind = this.#store.changed();
    if (!behind.some(isReady)) return behind;
    return database.transaction(() => {
      // They are read again under the lock, because another process may report too.
      for (const incident of this.#store.changed().filter(isReady)) this.#post(incident, now);
      return this.#store.changed();
    });
  }

  /** Starts to look for the commits that these cards wait for, and posts each when it has them. */
  lookUpCommits(incidents: Incident[], signal: AbortSignal): void {
    const { database, logger } = this.#context;

    for (const { id, subject, startedAt } of incidents.filter((one) => this.#lacksCommits(one))) {
      if (this.#lookUps.has(id)) continue;
      const lookUp = this.#commitsBefore(subject.project ?? '', startedAt, signal)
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

  /** A source that fails to word one incident must not hold back that card, or any other. */
  #wordingOf(incident: Incident): Wording {
    try {
      return this.#sources.get(incident.source)?.describe?.(incident) ?? {};
    } catch (error) {
      this.#context.logger.error('Could not word an incident', { incident: incident.id, error });
      return {};
    }
  }

  #lacksCommits(incident: Incident): boolean {
    if (incident.details.commits || !incident.subject.project) return false;
    return Boolean(this.#wordingOf(incident).showsCommits);
  }

  #post(incident: Incident, now: number): void {
    const { conversations } = this.#context;
    const { id, state, shownAt, mutedUntil } = incident;
    const { hasChanged, ...details } = incident.details;
    const hasCard = shownAt > 0 || !details.wasTold;

    if (mutedUntil <= now) {
      const view = this.viewOf(incident);
      const to = this.destinationOf(incident) as string;
      if (hasCard) conversations.post(to, cardOf(view));
      // A card that goes out for the first time makes its own sound.
      if (hasChanged && state === 'open' && (shownAt > 0 || !hasCard)) {
        conversations.post(to, view.wording.reminder);
      }
      conversations.post(to, recoveryOf(view), `recovered-${id}`);
    }
    if (hasChanged) this.#store.save({ ...incident, details });
    this.#store.markShown(id, hasCard ? now : 0);
  }

  async #commitsBefore(projectId: string, time: number, stopped: AbortSignal): Promise<Commit[]> {
    const { clock, machines, projects, workspace } = this.#context;
    const before = `--before=${new Date(time).toISOString()}`;
    try {
      const deadline = { clock, ms: GIT_TIMEOUT_MS, signal: stopped };
      const log = await withDeadline(deadline, async (signal) => {
        const git = gitAt({ checkout: await machines.filesOf(projects.get(projectId)), signal });
        return git(['log', `-${COMMITS_SHOWN}`, before, '--format=%h %ct %s']);
      });
      return [...workspace.masker.text(log).matchAll(/^(\w+) (\d+) (.{0,200})/gm)].map(
        ([, id = '', seconds, subject = '']) => ({ id, subject, at: Number(seconds) * SECOND }),
      );
    } catch {
      // Not every project is a repository, and the alert matters more.
      return [];
    }
  }
}

/** A count is live while someone may be looking at it, and then spares the chat's rate limit. */
function isDue(incident: Incident, now: number): boolean {
  const { state, shownAt, raisedAt } = incident;
  if (state === 'closed' || !isCounted(incident)) return true;

  const age = now - raisedAt;
  const pause = age < MINUTE ? 3 * SECOND : age < HOUR ? 30 * SECOND : 5 * MINUTE;
  // A card that was posted in the future shows that the date has been set back.
  return now - shownAt >= pause || now < shownAt;
}
