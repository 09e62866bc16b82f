import { ShuttingDown } from '../agent/interruptions.ts';
import { isHeld, SUSPECT_CRASHES, type InboxItem, type LaneHead } from '../store/inbox.ts';
import type { QueueContext } from './context.ts';
import type { JobRunner } from './job-runner.ts';
import { CHANGES } from './names.ts';

interface Running extends LaneHead {
  controller: AbortController;
  ended: Promise<void>;
}

const MOST_AT_ONCE = 128;

/**
 * Starts inbox items: one at a time in each lane, and lanes side by side. A change may overtake a
 * turn, but no turn overtakes a change, since a message often builds on the command before it.
 */
export class Dispatcher {
  readonly #context: QueueContext;
  readonly #runner: JobRunner;
  /** By the id of the item, whose lane can change while it runs. */
  readonly #running = new Map<number, Running>();
  /** Lanes that could not be written to, which rest until the next `retry`. */
  readonly #failed = new Set<string>();
  readonly #listeners = new Set<() => void>();
  #isAwake = false;
  #isClosed = false;
  #cancelAlarm = (): void => {};

  constructor(context: QueueContext, runner: JobRunner) {
    this.#context = context;
    this.#runner = runner;
  }

  /** Looks for work shortly. Whatever arrives before then, such as a batch of updates, is seen together. */
  wake(): void {
    if (this.#isAwake) return;
    this.#isAwake = true;

    queueMicrotask(() => {
      this.#isAwake = false;
      try {
        if (!this.#isClosed) this.#startWhatIsReady();
      } catch (error) {
        this.#context.logger.error('Could not read the inbox', { error });
      }
      for (const listener of this.#listeners) listener();
    });
  }

  retry(): void {
    this.#failed.clear();
    this.wake();
  }

  abort(itemId: number): void {
    this.#running.get(itemId)?.controller.abort(new Error('Stopped.'));
  }

  /** Resolves when `isDone` holds, which is checked whenever work has started or ended. */
  until(isDone: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const listener = (): void => {
        if (!this.#isClosed && !isDone()) return;
        this.#listeners.delete(listener);
        resolve();
      };
      this.#listeners.add(listener);
      this.wake();
    });
  }

  /** Interrupts what is running. It resumes when its channel is next opened. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelAlarm();

    const running = [...this.#running.values()];
    for (const { controller } of running) controller.abort(new ShuttingDown());
    await Promise.all(running.map(({ ended }) => ended));
    this.wake();
  }

  #startWhatIsReady(): void {
    const { channels, clock, inbox } = this.#context;
    const heads = channels.names().flatMap((name) => inbox.heads(name));
    const busyLanes = new Set([...this.#running.values()].map(({ lane }) => lane));
    const changes = heads.filter(({ lane }) => lane.endsWith(CHANGES));
    const now = clock.now();
    let alarmAt = Infinity;

    // Suspects take turns, so that a cause does not keep the others from being cleared.
    for (const head of heads.toSorted((a, b) => a.risk - b.risk)) {
      if (this.#running.has(head.id) || busyLanes.has(head.lane) || this.#failed.has(head.lane))
        continue;
      if (changes.some(({ conversation, id }) => conversation === head.lane && id < head.id))
        continue;
      if (isHeld(head, now)) alarmAt = Math.min(alarmAt, head.readyAt);
      else if (this.#hasRoomFor(head)) this.#start(head);
    }

    this.#cancelAlarm();
    if (alarmAt < Infinity) this.#cancelAlarm = clock.after(alarmAt - now, () => this.wake());
  }

  #hasRoomFor({ priority, risk }: LaneHead): boolean {
    if (priority !== 'quick' && this.#running.size >= MOST_AT_ONCE) return false;
    if (risk < SUSPECT_CRASHES) return true;
    return ![...this.#running.values()].some((other) => other.risk >= SUSPECT_CRASHES);
  }

  #start(head: LaneHead): void {
    const { inbox, logger } = this.#context;
    const controller = new AbortController();

    // The item is read only once it counts as running, so that a /stop finds it in one state or the other.
    const ended = Promise.resolve()
      .then(() => this.#runner.run(inbox.get(head.id) as InboxItem, controller.signal))
      .catch((error: unknown) => {
        logger.error('Could not record the progress of an item', { item: head.id, error });
        this.#failed.add(head.lane);
      })
      .finally(() => {
        this.#running.delete(head.id);
        this.wake();
      });
    this.#running.set(head.id, { ...head, controller, ended });
  }
}
