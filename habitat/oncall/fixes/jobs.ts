// The background side of fixes: their jobs, and looking after them once those are over.
import { DAY, SECOND } from '../../base/clock.ts';
import type { Answer } from '../../conversation/command.ts';
import type { JobContext } from '../../conversation/feature.ts';
import type { Services } from '../../conversation/services.ts';
import { TaskCommits } from './commits.ts';
import { Aftermath } from './live.ts';
import { pushTask } from './push.ts';
import { Tasks, type Task } from './tasks.ts';
import { isCurrent, type WorkOrder } from './transitions.ts';
import { Round, sandboxOf, Superseded } from './work.ts';

/** How soon a job notices that another process has cancelled its task. */
const CHECK_MS = 2 * SECOND;
const FOLLOW_MS = 30 * DAY;
const KEEP_MS = 90 * DAY;

export class FixJobs {
  readonly #services: Services;
  readonly #tasks: Tasks;
  readonly #aftermath: Aftermath;
  /** For each job that runs here, a check that stops it if its task has moved on. */
  readonly #checks = new Map<number, () => void>();

  constructor(services: Services) {
    this.#services = services;
    this.#tasks = new Tasks(services);
    this.#aftermath = new Aftermath(services);
  }

  async work({ payload, scope }: JobContext): Promise<Answer> {
    const order = payload as WorkOrder;
    const superseded = new AbortController();
    let cancelTimer = (): void => {};

    const check = (): void => {
      cancelTimer();
      if (!isCurrent(this.#tasks.find(order.id), order)) superseded.abort(new Superseded());
      else cancelTimer = this.#services.clock.after(CHECK_MS, check);
    };
    this.#checks.set(order.id, check);
    check();

    try {
      const signal = AbortSignal.any([scope.signal, superseded.signal]);
      await new Round(this.#services, order, { ...scope, signal }).run();
    } catch (error) {
      if (!(error instanceof Superseded) && !superseded.signal.aborted) throw error;
    } finally {
      cancelTimer();
      this.#checks.delete(order.id);
    }
    return undefined;
  }

  push({ payload, scope }: JobContext): Promise<Answer> {
    return pushTask(this.#services, payload as WorkOrder, scope.signal);
  }

  /** Stops the task's job at once, if it runs here and the task has been cancelled. */
  recheck(id: number): void {
    this.#checks.get(id)?.();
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
        if (task.state === 'discarded' && !task.cleared) await this.clear(task);
        if (age > KEEP_MS && task.state !== 'working' && task.state !== 'pushing') {
          await this.clear(task);
          this.#tasks.remove(task.id);
        }
      } catch (error) {
        logger.warn('A fix could not be looked after', { task: task.id, error });
      }
    }
  }

  /** Deletes a task's sandbox and its commits. */
  async clear(task: Task): Promise<void> {
    const project = this.#services.projects.find(task.projectId);
    if (project && task.base) {
      await (await sandboxOf(this.#services, project, task, task.base.commit)).discard();
    }
    await new TaskCommits(this.#services.workspace, task).forget();
    this.#tasks.update(task.id, { cleared: true });
  }
}
