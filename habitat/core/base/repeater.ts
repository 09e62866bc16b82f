import type { Clock } from './clock.ts';
import type { Logger } from './logger.ts';

/** Returns how long to wait before the next round. */
type Round = (signal: AbortSignal) => Promise<number>;

const RETRY_MS = 60_000;

/** Background work that repeats. Rounds never overlap, and one that throws is logged and retried. */
export class Repeater {
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #name: string;
  readonly #round: Round;
  readonly #stopping = new AbortController();
  #cancelTimer: (() => void) | undefined;
  #running: Promise<void> | undefined;
  #again = false;

  constructor({ clock, logger }: { clock: Clock; logger: Logger }, name: string, round: Round) {
    this.#clock = clock;
    this.#logger = logger;
    this.#name = name;
    this.#round = round;
  }

  start(delayMs: number): void {
    this.#cancelTimer?.();
    if (this.#stopping.signal.aborted) return;
    this.#cancelTimer = this.#clock.after(delayMs, () => {
      this.#running = this.#run();
    });
  }

  /** Brings the next round forward to now. Does nothing in a process that has not started. */
  wake(): void {
    if (this.#running) this.#again = true;
    else if (this.#cancelTimer) this.start(0);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#cancelTimer?.();
    await this.#running;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    const delayMs = await this.#round(signal).catch((error: unknown) => {
      if (!signal.aborted) this.#logger.error(`${this.#name} failed`, { error });
      return RETRY_MS;
    });
    this.#running = undefined;
    this.start(this.#again ? 0 : delayMs);
    this.#again = false;
  }
}
