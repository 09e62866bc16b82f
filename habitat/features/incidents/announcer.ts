// Brings cards up to date with incidents. An incident says on disk that its card is behind, so
// nothing that was noticed goes unsaid after a crash.
import { HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';
import { readGit } from '../../git/run.ts';
import { incidentCard, recoveryOf } from './cards.ts';
import type { WatchServices } from '../sources/context.ts';
import { Incidents, type Commit, type Incident } from './incidents.ts';

const COMMITS_SHOWN = 3;
/** An alert does not wait long for git. */
const GIT_TIMEOUT_MS = 3 * SECOND;

/** A count is live while someone may be looking at it, and then spares the chat's rate limit. */
function pauseBetweenEdits(age: number): number {
  if (age < MINUTE) return 3 * SECOND;
  return age < HOUR ? 30 * SECOND : 5 * MINUTE;
}

export class Announcer {
  readonly #services: WatchServices;
  readonly #incidents: Incidents;
  readonly #signal: AbortSignal;
  readonly #underWay = new Set<number>();

  constructor(services: WatchServices, signal: AbortSignal) {
    this.#services = services;
    this.#incidents = new Incidents(services.database);
    this.#signal = signal;
  }

  /** Starts on the cards that are due, and returns that work. */
  tick(now: number): Promise<void>[] {
    const isDue = ({ id, state, shownAt, raisedAt }: Incident): boolean =>
      !this.#underWay.has(id) &&
      (state === 'closed' || now - shownAt >= pauseBetweenEdits(now - raisedAt));
    return this.#incidents
      .changed()
      .filter(isDue)
      .map((incident) => this.#announce(incident));
  }

  async #announce(due: Incident): Promise<void> {
    const { clock, conversations, database, workspace } = this.#services;
    // Until there is an owner to tell, the card stays due.
    const conversation = conversations.alertsFor(due.projectId);
    if (!conversation) return;

    this.#underWay.add(due.id);
    const commits = due.details.commits ?? (await this.#commitsBefore(due));
    this.#underWay.delete(due.id);
    if (this.#signal.aborted) return;

    database.transaction(() => {
      const current = this.#incidents.get(due.id) ?? due;
      const incident = { ...current, details: { ...current.details, commits } };
      const now = clock.now();
      if (incident.mutedUntil <= now) {
        const viewpoint = { now, timeZone: workspace.timeZone() };
        conversations.post(conversation, incidentCard(incident, viewpoint));
        conversations.post(conversation, recoveryOf(incident), `recovered-${incident.id}`);
      }
      this.#incidents.save(incident);
      this.#incidents.markShown(incident.id, now);
    });
  }

  async #commitsBefore({ projectId, kind, startedAt }: Incident): Promise<Commit[]> {
    if (kind === 'bridge' || kind === 'unreadable') return [];
    const { machines, projects, workspace } = this.#services;
    try {
      const source = await machines.filesOf(projects.get(projectId));
      const before = `--before=${new Date(startedAt).toISOString()}`;
      const log = await readGit(
        source,
        ['log', `-${COMMITS_SHOWN}`, before, '--format=%h %ct %s'],
        {
          timeoutMs: GIT_TIMEOUT_MS,
          signal: this.#signal,
        },
      );
      return [...workspace.masker.text(log).matchAll(/^(\w+) (\d+) (.{0,200})/gm)].map(
        ([, id = '', seconds, subject = '']) => ({ id, subject, at: Number(seconds) * SECOND }),
      );
    } catch {
      // Not every project is a repository, and the alert matters more.
      return [];
    }
  }
}
