import { MINUTE, SECOND } from '../../core/base/clock.ts';
import { messageOf } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { WatchServices } from './context.ts';
import { Cursors, type News } from './cursors.ts';
import { sightingsIn, type Sighting } from './sightings.ts';
import { Triage } from '../incidents/triage.ts';

/** Reads on in one kind of log: files, or the output of commands. */
export interface Follower {
  /** Why a log cannot be read, by its name. */
  readonly problems: Map<string, string>;
  readonly lastWrittenAt: number | undefined;
  /** Whether it is working through more than a moment's worth. */
  readonly isBehind?: boolean;
  isDue(now: number): boolean;
  /** Moves its cursors on, and adds what it passed to `news`. */
  poll(now: number, news: News[], signal: AbortSignal): Promise<void>;
}

const RETRY_MS = 5 * SECOND;
/** What is found after this long without a look, as after a restart or a sleep, is a backlog. */
const BLIND_AFTER_MS = MINUTE;
/** A file is noticed at one look and read at the next, and its last event may wait for a third. */
const LOOKS_TO_CATCH_UP = 3;

/** Takes what a follower finds to triage. */
export class LogWatch {
  readonly #services: WatchServices;
  readonly #project: Project;
  readonly #follow: (cursors: Cursors) => Follower;
  #cursors!: Cursors;
  #follower!: Follower;
  #failure: string | undefined;
  #retryAt = 0;
  #awareAt = -Infinity;
  #backlogLooks = 0;

  constructor(services: WatchServices, project: Project, follow: (cursors: Cursors) => Follower) {
    this.#services = services;
    this.#project = project;
    this.#follow = follow;
    this.#resume();
  }

  get lastWrittenAt(): number | undefined {
    return this.#follower.lastWrittenAt;
  }

  get problems(): Map<string, string> {
    return this.#failure ? new Map([['logs', this.#failure]]) : this.#follower.problems;
  }

  isDue(now: number): boolean {
    if (now < this.#retryAt) return false;
    if (now - this.#awareAt > BLIND_AFTER_MS) this.#backlogLooks = LOOKS_TO_CATCH_UP;
    if (this.#follower.isDue(now)) return true;

    if (now - this.#awareAt <= BLIND_AFTER_MS && !this.#project.remote) this.#backlogLooks = 0;
    this.#awareAt = now;
    return false;
  }

  async look(signal: AbortSignal): Promise<void> {
    const { clock, database, logger } = this.#services;
    const now = clock.now();
    try {
      const news: News[] = [];
      await this.#follower.poll(now, news, signal);

      const isBacklog = this.#backlogLooks-- > 0 || Boolean(this.#follower.isBehind);
      const sightings: Sighting[][] = [];
      for (const item of news) sightings.push(await sightingsIn(item, now, isBacklog));

      signal.throwIfAborted();
      if (this.#cursors.hasUnsaved) {
        database.transaction(() => {
          new Triage(database, this.#project.id).record(sightings.flat(), now, isBacklog);
          this.#cursors.save();
        });
      }
      this.#failure = undefined;
      this.#awareAt = now;
    } catch (error) {
      if (signal.aborted) return;
      if (!this.#failure) logger.warn('A watch failed', { project: this.#project.id, error });
      this.#failure = messageOf(error);
      this.#retryAt = now + RETRY_MS;
      this.#resume();
    }
  }

  /** Goes back to what is on disk, so that whatever was read and not recorded is read again. */
  #resume(): void {
    this.#cursors = new Cursors(this.#services.database, this.#project.id);
    this.#follower = this.#follow(this.#cursors);
  }
}
