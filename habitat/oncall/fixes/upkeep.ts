// Looking after fixes once their jobs are over.
import { DAY } from '../../base/clock.ts';
import type { Services } from '../../conversation/services.ts';
import { TaskCommits } from './commits.ts';
import { Aftermath } from './live.ts';
import { Tasks, type Task } from './tasks.ts';
import { sandboxOf } from './work.ts';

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
      const isFollowed = task.state === 'pushed' && !task.aftermath && age < FOLLOW_MS;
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

/** Deletes a task's sandbox and its commits. */
export async function clearTask(services: Services, task: Task): Promise<void> {
  const project = services.projects.find(task.projectId);
  if (project && task.base)
    await (await sandboxOf(services, project, task, task.base.commit)).discard();
  new TaskCommits(services.workspace, task).forget();
  new Tasks(services).update(task.id, { cleared: true });
}
