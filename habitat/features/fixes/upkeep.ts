// Looking after fixes once their jobs are over.
import { DAY } from '../../core/base/clock.ts';
import type { FixContext } from './context.ts';
import { FollowUp } from './follow-up.ts';
import { clearTask } from './task-sandbox.ts';

const FOLLOW_MS = 30 * DAY;
const KEEP_MS = 90 * DAY;

export class Upkeep {
  readonly #context: FixContext;
  readonly #followUp: FollowUp;

  constructor(context: FixContext) {
    this.#context = context;
    this.#followUp = new FollowUp(context);
  }

  /** Follows what was pushed, and deletes the files of what was discarded or has aged out. */
  async lookAfter(signal: AbortSignal): Promise<void> {
    const { clock, logger, transitions } = this.#context;

    for (const task of transitions.tasks.list()) {
      if (signal.aborted) return;
      const age = clock.now() - task.updatedAt;
      try {
        if (task.state === 'pushed' && age < FOLLOW_MS) await this.#followUp.follow(task);
        if (task.state === 'discarded' && !task.cleared) await clearTask(this.#context, task);
        if (age > KEEP_MS && task.state !== 'working' && task.state !== 'pushing') {
          await clearTask(this.#context, task);
          transitions.tasks.remove(task.id);
        }
      } catch (error) {
        logger.warn('A fix could not be looked after', { task: task.id, error });
      }
    }
  }
}
