// Keeps the bot within Telegram's limits, and keeps some of them spare for what cannot wait. Each
// chat has an allowance of calls that fills up over time, and so has the bot as a whole.
import { SECOND, type Clock } from '../../habitat/internal.ts';
import { isGroup, type Address } from './address.ts';
import { TelegramError } from './errors.ts';

export type Urgency = keyof typeof CLAIMS;

/** How much of an allowance a call uses, and how much has to be there before it may go. */
const CLAIMS = {
  /** The first message of an answer. The person who asks sets its pace. */
  answer: { cost: 1, needs: 0 },
  /** Any other new message, such as an alert. */
  news: { cost: 1, needs: 1 },
  /** Edits never use all of the rate, and always leave room for two messages. */
  edit: { cost: 1.5, needs: 3.5 },
};

interface Limit {
  burst: number;
  everyMs: number;
}

const PRIVATE_CHAT: Limit = { burst: 8, everyMs: SECOND };
/** With the burst, that makes the 20 that a group takes in any minute. */
const GROUP: Limit = { burst: 5, everyMs: 4 * SECOND };
const ALL_CHATS: Limit = { burst: 10, everyMs: 50 };

export class Pace {
  readonly #clock: Clock;
  readonly #isOn: boolean;
  readonly #all = new Allowance(ALL_CHATS);
  readonly #chats = new Map<number, Allowance>();

  constructor(clock: Clock, isOn: boolean) {
    this.#clock = clock;
    this.#isOn = isOn;
  }

  /** Counts a call and returns 0, or returns how long to wait before asking again. */
  take(address: Address, urgency: Urgency): number {
    const now = this.#clock.monotonic();
    const { cost, needs } = CLAIMS[this.#isOn ? urgency : 'answer'];
    const allowances = [this.#of(address), this.#all];

    const waitMs = Math.ceil(Math.max(...allowances.map((one) => one.readyAt(needs))) - now);
    if (waitMs > 0) return waitMs;
    for (const allowance of allowances) allowance.spend(cost, now);
    return 0;
  }

  /** When Telegram asks for a pause, that holds for the whole chat, with its topics and previews. */
  noteFailure(address: Address, error: unknown): void {
    if (!(error instanceof TelegramError) || error.retryAfterMs === undefined) return;
    this.#of(address).closeUntil(this.#clock.monotonic() + error.retryAfterMs);
  }

  #of(address: Address): Allowance {
    const { chat_id } = address;
    const allowance =
      this.#chats.get(chat_id) ?? new Allowance(isGroup(address) ? GROUP : PRIVATE_CHAT);
    this.#chats.set(chat_id, allowance);
    return allowance;
  }
}

class Allowance {
  readonly #limit: Limit;
  /** It holds as many calls as have come due since then, up to the burst. */
  #emptyAt = -Infinity;
  #closedUntil = -Infinity;

  constructor(limit: Limit) {
    this.#limit = limit;
  }

  readyAt(calls: number): number {
    return Math.max(this.#closedUntil, this.#emptyAt + calls * this.#limit.everyMs);
  }

  /** It runs up no debt, so that a lively chat never holds an alert for more than one step. */
  spend(calls: number, now: number): void {
    const { burst, everyMs } = this.#limit;
    this.#emptyAt = Math.min(now, Math.max(this.#emptyAt, now - burst * everyMs) + calls * everyMs);
  }

  /** It opens again with room for one message. */
  closeUntil(time: number): void {
    this.#closedUntil = Math.max(this.#closedUntil, time);
    this.#emptyAt = this.#closedUntil - this.#limit.everyMs;
  }
}
