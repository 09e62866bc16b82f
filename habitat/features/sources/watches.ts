import { isDeepStrictEqual } from 'node:util';
import { SECOND } from '../../core/base/clock.ts';
import { messageOf } from '../../core/base/errors.ts';
import { Repeater } from '../../core/base/repeater.ts';
import type { Project } from '../../core/workspace/config.ts';
import { hasLogs } from '../logs/index.ts';
import type { WatchServices } from './context.ts';
import { offerWatches } from './offers.ts';
import { ProjectWatch } from './project-watch.ts';
import { forgetWatch, registeredWatches } from './register.ts';

const TICK_MS = SECOND;
/** With no logs anywhere, there is only the config to keep an eye on. */
const IDLE_TICK_MS = 5 * SECOND;

/** Keeps a watch running for each project that the config says to watch, all on one timer. */
export class Watches {
  readonly #services: WatchServices;
  readonly #repeater: Repeater;
  readonly #watches = new Map<string, ProjectWatch>();
  readonly #work = new Set<Promise<unknown>>();
  #projects: Project[] | undefined;
  #tickMs = TICK_MS;
  #lastFault = '';

  constructor(services: WatchServices) {
    this.#services = services;
    this.#repeater = new Repeater(services, 'Keeping watch', () => this.#tick(), IDLE_TICK_MS);
  }

  start(): void {
    this.#repeater.start();
  }

  /** Resolves when all that has been started is done. */
  async idle(): Promise<void> {
    while (this.#work.size > 0) await Promise.all(this.#work);
  }

  async stop(): Promise<void> {
    await this.#repeater.stop();
    for (const watch of this.#watches.values()) watch.stop();
    await this.idle();
  }

  /** It does not wait for the work that it starts, so that a slow project holds up no other. */
  #tick(): number {
    const projects = this.#services.projects.list();
    if (projects !== this.#projects) this.#followConfig(projects);

    for (const watch of this.#watches.values()) for (const work of watch.tick()) this.#track(work);
    return this.#tickMs;
  }

  #followConfig(projects: Project[]): void {
    const services = this.#services;
    const wanted = new Map(projects.filter(({ watch }) => watch).map((one) => [one.id, one]));

    for (const [id, watch] of this.#watches) {
      if (isDeepStrictEqual(watch.project, wanted.get(id))) continue;
      watch.stop();
      this.#watches.delete(id);
    }
    for (const id of registeredWatches(services)) if (!wanted.has(id)) forgetWatch(services, id);
    for (const [id, project] of wanted) {
      if (!this.#watches.has(id)) this.#watches.set(id, new ProjectWatch(services, project));
    }
    offerWatches(services, projects);

    this.#tickMs = wanted.size > 0 || projects.some(hasLogs) ? TICK_MS : IDLE_TICK_MS;
    this.#projects = projects;
  }

  /** A fault is logged once, and a later tick tries again. */
  #track(work: Promise<unknown>): void {
    const tracked = work
      .catch((error: unknown) => {
        if (messageOf(error) === this.#lastFault) return;
        this.#lastFault = messageOf(error);
        this.#services.logger.error('Could not keep watch', { error });
      })
      .finally(() => this.#work.delete(tracked));
    this.#work.add(tracked);
  }
}
