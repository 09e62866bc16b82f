import { MINUTE, type Clock } from './clock.ts';
import type { Logger } from './logger.ts';

/** Returns how long to wait before the next round. */
type Round = (signal: AbortSignal) => number | Promise<number>;

/**
 * Background work that repeats until it is stopped, whatever happens to the date. Rounds never
 * overlap, and one that throws is logged and tried again after `retryMs`.
 */
export class Repeater {
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #name: string;
  readonly #round: Round;
  readonly #retryMs: number;
  readonly #stopping = new AbortController();
  #cancelTimer: (() => void) | undefined;
  #running: Promise<void> | undefined;
  #again = false;

  constructor(
    { clock, logger }: { clock: Clock; logger: Logger },
    name: string,
    round: Round,
    retryMs = MINUTE,
  ) {
    this.#clock = clock;
    this.#logger = logger;
    this.#name = name;
    this.#round = round;
    this.#retryMs = retryMs;
  }

  /** Sets when the next round runs. During a round, what that round returns decides instead. */
  start(delayMs = 0): void {
    this.#cancelTimer?.();
    if (this.#running || this.#stopping.signal.aborted) return;
    this.#cancelTimer = this.#clock.after(delayMs, () => {
      this.#running = this.#run();
    });
  }

  /** Brings the next round forward to now. Does nothing before `start`. */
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
    const round = async (): Promise<number> => this.#round(signal);
    const delayMs = await round().catch((error: unknown) => {
      if (!signal.aborted) this.#logger.error(`${this.#name} failed`, { error });
      return this.#retryMs;
    });
    this.#running = undefined;
    this.start(this.#again ? 0 : delayMs);
    this.#again = false;
  }
}
