// Long polling. Asking for a later offset is what confirms an update, so the offset moves past an
// update only once that is stored. grammY's own loop moves past one that failed.
import type { Update } from 'grammy/types';
import { DAY, messageOf, SECOND, sleep } from '../../habitat/internal.ts';
import { asTokenError, describeOutage, isRefusal, retryDelay, TelegramError } from './api.ts';
import type { BotContext } from './context.ts';
import type { HealthMonitor } from './health.ts';
import { WANTED_UPDATES, type Intake } from './intake.ts';

const LONG_POLL_SECONDS = 30;
const POLL_TIMEOUT_MS = (LONG_POLL_SECONDS + 15) * SECOND;
/** Some servers answer a long poll at once, and would be asked again without a pause. */
const SHORTEST_EMPTY_POLL_MS = 250;
/** A restart that overlaps the old process gives a conflict or two, which need trouble nobody. */
const CONFLICTS_BEFORE_TELLING = 3;

const OTHER_POLLER =
  'Another program is polling Telegram with this bot token (409), and takes messages meant for ' +
  'this one. Stop it, or get a new token from @BotFather.';
const OTHER_WEBHOOK =
  'Another program has set a webhook for this bot (409), and gets all its messages. Stop it and ' +
  'restart Jeeves, or get a new token from @BotFather.';

export class Poller {
  readonly #context: BotContext;
  readonly #health: HealthMonitor;
  #offset: number | undefined;
  #hasPolled = false;
  #failures = 0;
  #conflicts = 0;

  constructor(context: BotContext, health: HealthMonitor) {
    this.#context = context;
    this.#health = health;
  }

  /** Polls until the bot stops. The first poll runs while the intake is still on its way. */
  async run(intake: Promise<Intake>): Promise<never> {
    for (;;) {
      try {
        this.#store(await this.#poll(), await intake);
        this.#failures = this.#conflicts = 0;
        this.#health.ok();
      } catch (error) {
        await this.#recover(error);
      }
    }
  }

  async #poll(): Promise<Update[]> {
    const { api, clock, stopping } = this.#context;
    // A short poll shows at once that all is well. Not so in a conflict, which the latest poll wins.
    const isLong = this.#conflicts > 0 || (this.#hasPolled && this.#failures === 0);
    const startedAt = clock.now();
    const updates = await api.call(
      'getUpdates',
      {
        offset: this.#offset,
        timeout: isLong ? LONG_POLL_SECONDS : 0,
        allowed_updates: WANTED_UPDATES,
      },
      { signal: stopping, timeoutMs: POLL_TIMEOUT_MS },
    );

    // An offset that has done its work is dropped, since ids can start again lower after a quiet week.
    this.#offset = undefined;
    this.#hasPolled = true;
    const early = SHORTEST_EMPTY_POLL_MS - (clock.now() - startedAt);
    if (isLong && updates.length === 0 && early > 0) await sleep(clock, early, stopping);
    return updates;
  }

  #store(updates: Update[], intake: Intake): void {
    this.#context.stopping.throwIfAborted();
    for (const update of updates.toSorted((a, b) => a.update_id - b.update_id)) {
      intake.take(update);
      this.#offset = update.update_id + 1;
    }
  }

  async #recover(error: unknown): Promise<void> {
    const { clock, stopping } = this.#context;
    stopping.throwIfAborted();
    const fatal = asTokenError(error);
    if (fatal) throw fatal;

    const isWebhook = isRefusal(error, 409) && /webhook/i.test(error.message);
    // One that is there at the start is left over from webhook mode.
    if (isWebhook && !this.#hasPolled && (await this.#deleteWebhook())) return;

    this.#failures++;
    if (isRefusal(error, 409)) this.#onConflict(isWebhook ? OTHER_WEBHOOK : OTHER_POLLER);
    else if (!(error instanceof TelegramError)) {
      this.#health.fail(`${messageOf(error)} New messages wait at Telegram, for up to a day.`);
    } else if (this.#failures > 1) {
      // A long poll that is cut now and then is ordinary.
      this.#health.fail(`${describeOutage(error)} Jeeves keeps trying.`);
    }
    await sleep(clock, retryDelay(error, this.#failures), stopping);
  }

  async #deleteWebhook(): Promise<boolean> {
    const { api, stopping } = this.#context;
    this.#hasPolled = await api.call('deleteWebhook', {}, { signal: stopping }).catch(() => false);
    return this.#hasPolled;
  }

  /** Sending still works in a conflict, so the owner hears of it in the chat, once a day. */
  #onConflict(problem: string): void {
    const { conversations, clock, logger } = this.#context;
    this.#health.fail(problem);
    if (++this.#conflicts !== CONFLICTS_BEFORE_TELLING) return;

    try {
      const home = conversations.home();
      const key = `telegram-conflict:${Math.floor(clock.now() / DAY)}`;
      if (home) conversations.post(home, problem, key);
    } catch (error) {
      logger.warn('Could not tell the owner of the conflict', { error });
    }
  }
}
