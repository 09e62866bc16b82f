// An answer that is not a success has no ETag, so each one costs quota. A commit that is not pushed,
// or a repository that the token cannot see, can stay so for weeks.
import { MINUTE, type Clock } from '../../core/base/clock.ts';
import { codeOf } from '../../core/base/errors.ts';

/** A pause lasts this share of the time for which the answer has been no. */
const PAUSE_SHARE = 1 / 4;
const LONGEST_PAUSE_MS = 15 * MINUTE;
const MOST_REMEMBERED = 1000;

interface Miss {
  since: number;
  askedAt: number;
  refusal?: unknown;
}

/** Remembers the questions to which GitHub said no. */
export class BackOff {
  readonly #clock: Clock;
  readonly #misses = new Map<string, Miss>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Asks GitHub. With `mayWait`, a recent refusal or missing answer is repeated without asking. */
  async ask<T>(
    key: string,
    mayWait: boolean,
    question: () => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const miss = this.#misses.get(key);
    if (miss && mayWait && this.#isRecent(miss)) {
      if (miss.refusal) throw miss.refusal;
      return undefined;
    }

    try {
      const answer = await question();
      if (answer === undefined) this.#remember(key);
      else this.#misses.delete(key);
      return answer;
    } catch (error) {
      if (codeOf(error) === 'GITHUB_REFUSED') this.#remember(key, error);
      throw error;
    }
  }

  #isRecent({ since, askedAt }: Miss): boolean {
    const pause = Math.min(PAUSE_SHARE * (askedAt - since), LONGEST_PAUSE_MS);
    return this.#clock.monotonic() - askedAt < pause;
  }

  #remember(key: string, refusal?: unknown): void {
    const now = this.#clock.monotonic();
    const since = this.#misses.get(key)?.since ?? now;
    if (this.#misses.size >= MOST_REMEMBERED) this.#misses.clear();
    this.#misses.set(key, { since, askedAt: now, refusal });
  }
}
