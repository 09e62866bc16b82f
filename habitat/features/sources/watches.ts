// One timer serves every watch. What does the watching is loaded only when there is some to do.
import { isDeepStrictEqual } from 'node:util';
import { SECOND } from '../../core/base/clock.ts';
import { messageOf } from '../../core/base/errors.ts';
import { hasLogs } from '../logs/sources.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Announcer } from '../incidents/announcer.ts';
import type { WatchServices } from './context.ts';
import { offerWatches } from './offers.ts';
import type { ProjectWatch } from './project-watch.ts';
import { forgetWatch, registeredWatches } from './register.ts';

const TICK_MS = SECOND;
/** With no logs anywhere, there is only the config to keep an eye on. */
const IDLE_TICK_MS = 5 * SECOND;

/** Keeps a watch running for each project that the config says to watch. */
export class Watches {
  readonly #services: WatchServices;
  readonly #watches = new Map<string, ProjectWatch>();
  readonly #work = new Set<Promise<void>>();
  readonly #stopped = new AbortController();
  #announcer: Announcer | undefined;
  #projects: Project[] | undefined;
  #isFollowingConfig = false;
  #tickMs = TICK_MS;
  #lastFault = '';
  #cancelTimer = (): void => {};

  constructor(services: WatchServices) {
    this.#services = services;
  }

  start(): void {
    this.#cancelTimer = this.#services.clock.after(this.#tickMs, () => this.start());
    this.#track(this.#tick());
  }

  /** Resolves when all that has been started is done. */
  async idle(): Promise<void> {
    while (this.#work.size > 0) await Promise.all(this.#work);
  }

  async stop(): Promise<void> {
    this.#cancelTimer();
    this.#stopped.abort();
    for (const watch of this.#watches.values()) watch.stop();
    await this.idle();
  }

  async #tick(): Promise<void> {
    const projects = this.#services.projects.list();
    if (projects !== this.#projects && !this.#isFollowingConfig) {
      this.#isFollowingConfig = true;
      await this.#followConfig(projects).finally(() => (this.#isFollowingConfig = false));
    }
    if (this.#stopped.signal.aborted) return;

    const now = this.#services.clock.now();
    for (const watch of this.#watches.values()) {
      for (const work of watch.tick(now)) this.#track(work.then(() => this.#announce()));
    }
    this.#announce();
  }

  async #followConfig(projects: Project[]): Promise<void> {
    const { database } = this.#services;
    const wanted = new Map(
      projects.flatMap((project) => (project.watch ? [[project.id, project]] : [])),
    );

    for (const [id, watch] of this.#watches) {
      if (isDeepStrictEqual(watch.project, wanted.get(id))) continue;
      watch.stop();
      this.#watches.delete(id);
    }
    const registered = registeredWatches(database);
    for (const id of registered) if (!wanted.has(id)) forgetWatch(database, id);
    offerWatches(this.#services, projects);

    if (wanted.size > 0 || registered.length > 0) {
      const [{ ProjectWatch }, { Announcer }] = await Promise.all([
        import('./project-watch.ts'),
        import('../incidents/announcer.ts'),
      ]);
      if (this.#stopped.signal.aborted) return;

      this.#announcer ??= new Announcer(this.#services, this.#stopped.signal);
      for (const [id, project] of wanted) {
        if (!this.#watches.has(id))
          this.#watches.set(id, new ProjectWatch(this.#services, project));
      }
    }
    this.#tickMs = wanted.size > 0 || projects.some(hasLogs) ? TICK_MS : IDLE_TICK_MS;
    this.#projects = projects;
  }

  #announce(): void {
    if (this.#stopped.signal.aborted) return;
    for (const work of this.#announcer?.tick(this.#services.clock.now()) ?? []) this.#track(work);
  }

  /** A fault is logged once, and the next tick tries again. */
  #track(work: Promise<void>): void {
    const tracked = work
      .catch((error: unknown) => {
        if (this.#stopped.signal.aborted || messageOf(error) === this.#lastFault) return;
        this.#lastFault = messageOf(error);
        this.#services.logger.error('Could not keep watch', { error });
      })
      .finally(() => this.#work.delete(tracked));
    this.#work.add(tracked);
  }
}
