// Looking after fixes once their jobs are over.
import { DAY } from '../../core/base/clock.ts';
import type { Services } from '../services.ts';
import { clearTask } from './task-sandbox.ts';
import { Aftermath } from './live.ts';
import { Tasks } from './tasks.ts';

const FOLLOW_MS = 30 * DAY;
const KEEP_MS = 90 * DAY;

export class Upkeep {
  readonly #services: Services;
  readonly #tasks: Tasks;
  readonly #aftermath: Aftermath;

  constructor(services: Services) {
    this.#services = services;
    this.#tasks = new Tasks(services);
    this.#aftermath = new Aftermath(services);
  }

  /** Follows what was pushed, and deletes the files of what was discarded or has aged out. */
  async lookAfter(signal: AbortSignal): Promise<void> {
    const { clock, logger } = this.#services;

    for (const task of this.#tasks.list()) {
      if (signal.aborted) return;
      const age = clock.now() - task.updatedAt;
      const isSettled = task.aftermath === 'stopped' || task.aftermath === 'unknown';
      const isFollowed = task.state === 'pushed' && !isSettled && age < FOLLOW_MS;
      try {
        if (isFollowed) await this.#aftermath.follow(task);
        if (task.state === 'discarded' && !task.cleared) await clearTask(this.#services, task);
        if (age > KEEP_MS && task.state !== 'working' && task.state !== 'pushing') {
          await clearTask(this.#services, task);
          this.#tasks.remove(task.id);
        }
      } catch (error) {
        logger.warn('A fix could not be looked after', { task: task.id, error });
      }
    }
  }
}
