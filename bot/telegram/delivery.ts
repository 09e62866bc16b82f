// Drains the outbox. Each conversation has its own loop, so its messages keep their order and a chat
// that has to wait holds up no other. A part is marked as in flight before it is sent: if that mark
// is still there at the next try, nobody knows whether it arrived, and it goes out as a repeat.
import {
  DAY,
  escapeMarkdown,
  SECOND,
  withDeadline,
  type OutboxItem,
} from '../../habitat/internal.ts';
import { isRefusalOfStranger } from './access.ts';
import { addressOf, conversationAt } from './address.ts';
import { Backlog, type Next } from './backlog.ts';
import { keepUp, needsUpkeep } from './card-upkeep.ts';
import type { BotContext } from './context.ts';
import { isRefusal, retryDelay, TelegramError } from './errors.ts';
import { partsOf } from './format/parts.ts';
import type { MessageId } from './records.ts';
import { closeChats, hasStranger, isWithheld, withhold } from './revocation.ts';
import { PartSender, type Outgoing } from './sending.ts';

/** The state of one conversation's loop. */
interface Loop {
  failures: number;
  /** After a failure: when to try again, unless a message comes that is newer than `newestMessage`. */
  retry?: { at: number; newestMessage: number };
  /** The inbox item that the last reply answered. */
  lastAnswered?: number;
  /** Set while the loop waits for its time. */
  cancelRest?: () => void;
}

/** Short, since it is how late an alert can be once an outage is over. */
const LONGEST_RETRY_MS = 8 * SECOND;

export class Delivery {
  readonly #context: BotContext;
  readonly #sender: PartSender;
  readonly #backlog: Backlog;
  readonly #cutOff = new AbortController();
  readonly #loops = new Map<string, Loop>();
  /** Tries that are under way, as opposed to waiting for their time. */
  readonly #tries = new Set<Promise<unknown>>();

  constructor(context: BotContext) {
    this.#context = context;
    this.#sender = new PartSender(context, this.#cutOff.signal);
    this.#backlog = new Backlog(context);
  }

  /** A loop that rests looks again, since what has come may be more urgent than what waits. */
  wake(conversation: string): void {
    const known = this.#loops.get(conversation);
    if ((known && !known.cancelRest) || this.#context.stopping.aborted) return;

    const loop = known ?? { failures: 0 };
    loop.cancelRest?.();
    loop.cancelRest = undefined;
    this.#loops.set(conversation, loop);

    // A reply may be announced inside the transaction that stores it, so the work starts after that.
    const attempt = Promise.resolve()
      .then(() => this.#drain(conversation, loop))
      .finally(() => this.#tries.delete(attempt));
    this.#tries.add(attempt);
  }

  async idle(): Promise<void> {
    while (this.#tries.size > 0) await Promise.all(this.#tries);
  }

  /** Sends that are on their way get a moment to finish, which spares the reader a repeat. */
  async stop(graceMs: number): Promise<void> {
    const grace = { clock: this.#context.clock, ms: graceMs };
    if (graceMs > 0) await withDeadline(grace, () => this.idle()).catch(() => {});
    this.#cutOff.abort();
    for (const { cancelRest } of this.#loops.values()) cancelRest?.();
    await this.idle();
  }

  /** Sends until nothing is left, or until it has to wait for the pace or after a failure. */
  async #drain(conversation: string, loop: Loop): Promise<void> {
    const { clock, logger, pace, stopping } = this.#context;
    let waitMs = 0;
    let next: Next | undefined;
    try {
      while (waitMs <= 0 && !stopping.aborted && (next = this.#backlog.next(conversation))) {
        waitMs = await this.#take(next, loop);
      }
    } catch (error) {
      if (++loop.failures === 1) logger.warn('A reply has to wait', { conversation, error });
      pace.noteFailure(addressOf(conversation), error);
      waitMs = Math.max(1, retryDelay(error, loop.failures, LONGEST_RETRY_MS));
      loop.retry = { at: clock.monotonic() + waitMs, newestMessage: next?.newestMessage ?? 0 };
    }

    if (waitMs <= 0 || stopping.aborted) this.#loops.delete(conversation);
    else loop.cancelRest = clock.after(waitMs, () => this.wake(conversation));
  }

  /** Deals with one reply. Returns how long it has to wait, or 0. */
  async #take(next: Next, loop: Loop): Promise<number> {
    const { item, newestMessage } = next;
    const { retry } = loop;
    const isNothingNew = retry && newestMessage <= retry.newestMessage;
    const waitMs = isNothingNew ? retry.at - this.#context.clock.monotonic() : 0;
    if (waitMs > 0) return waitMs;

    if (this.#isForStranger(item)) this.#shutOut(item);
    else if (isWithheld(this.#context, item)) withhold(this.#context, item);
    else return this.#deliver(next, loop);
    return 0;
  }

  async #deliver({ item, urgency }: Next, loop: Loop): Promise<number> {
    const { conversations, database, pace, records, stopping, tappedCards } = this.#context;
    const { id, conversation, reply, partsSent } = item;
    const parts = await partsOf(reply);
    const hasUpkeep = needsUpkeep(reply);

    try {
      for (const [index, part] of parts.entries()) {
        if (index < partsSent) continue;
        if (stopping.aborted || isWithheld(this.#context, item)) return 0;

        const isSequel =
          index > 0 || (item.inboxId !== undefined && item.inboxId === loop.lastAnswered);
        const waitMs = pace.take(addressOf(conversation), isSequel ? 'news' : urgency);
        if (waitMs > 0) return waitMs;

        const isRepeat = item.inFlight && index === partsSent;
        const message = await this.#put(conversation, id, {
          reply,
          part,
          isRepeat,
          isSilent: isSequel,
        });
        database.transaction(() => {
          // Any part may be replied to, and the main one alone is the card.
          const card = part.isMain ? reply.card : undefined;
          if (message) records.save(message, { card, onReply: reply.onReply });
          if (index < parts.length - 1 || hasUpkeep) conversations.outbox.markPartSent(id);
          else conversations.outbox.markSent(id);
        });
        Object.assign(loop, { failures: 0, retry: undefined, lastAnswered: item.inboxId });
      }
      if (reply.card) tappedCards.delete(reply.card);
      const { signal } = this.#cutOff;
      if (hasUpkeep) await keepUp(this.#context, addressOf(conversation), reply, signal);
      // A newer version may lay the same reply out in fewer parts.
      if (hasUpkeep || partsSent >= parts.length) conversations.outbox.markSent(id);
    } catch (error) {
      if (isRefusal(error, 400) && error.movedTo) {
        const moved = conversationAt({ chat_id: error.movedTo });
        conversations.move(conversation, moved);
        this.wake(moved);
      } else if (isRefusal(error, 400, 403, 413)) this.#giveUp(item, error.message);
      else throw error;
    }
    return 0;
  }

  async #put(conversation: string, id: number, outgoing: Outgoing): Promise<MessageId | undefined> {
    const { conversations, records } = this.#context;
    const { reply, part, isRepeat } = outgoing;
    const address = addressOf(conversation);

    // An edit does no harm when it is repeated, so it needs no mark.
    const isEdit = part.isMain && !reply.wantsReply && !reply.postsAnew;
    const card = isEdit && reply.card && records.findCard(reply.card, address);
    if (card && (await this.#sender.edit(card, reply, part))) return card;

    conversations.outbox.markInFlight(id);
    try {
      return await this.#sender.send(address, outgoing);
    } catch (error) {
      const surelyNotSent = error instanceof TelegramError && !error.isOutcomeUnknown;
      if (surelyNotSent && !isRepeat) conversations.outbox.markNotSent(id);
      throw error;
    }
  }

  /** Access can also end by an edit of TELEGRAM_ALLOWED_USERS, which closes no chat by itself. */
  #isForStranger(item: OutboxItem): boolean {
    if (isRefusalOfStranger(item.reply) || isWithheld(this.#context, item)) return false;
    return hasStranger(this.#context, item.conversation);
  }

  #shutOut(item: OutboxItem): void {
    const { conversations, database } = this.#context;
    const { chat_id } = addressOf(item.conversation);
    const [chat, home] = [conversationAt({ chat_id }), conversations.home()];
    if (!home || home === chat) return this.#giveUp(item, 'that person has no access');

    const opening = `Someone in chat ${chat_id} no longer has access.`;
    database.transaction(() =>
      conversations.post(home, closeChats(this.#context, [chat], { opening })),
    );
  }

  /** Trying again cannot help. The owner is told once a day, and gets the chat's alerts from now on. */
  #giveUp({ id, conversation, reply }: OutboxItem, cause: string): void {
    const { conversations, database, clock, notify } = this.#context;
    if (isRefusalOfStranger(reply)) return conversations.outbox.markFailed(id, cause);

    const { chat_id } = addressOf(conversation);
    const home = conversations.home();
    if (!home || addressOf(home).chat_id === chat_id) {
      conversations.outbox.markFailed(id, cause);
      return notify(`A message to the owner was lost (${cause}). Open the bot, and press Start.`);
    }

    const problem = `I cannot write to chat ${chat_id} (${escapeMarkdown(cause)}).`;
    const today = Math.floor(clock.now() / DAY);
    database.transaction(() => {
      conversations.outbox.markFailed(id, cause);
      conversations.post(
        home,
        `${problem} Its alerts come here instead.`,
        `closed:${chat_id}:${today}`,
      );
      conversations.bind(conversation, undefined);
      // What has buttons asks for someone's attention, as an alert or an approval does.
      if (reply.buttons?.length) conversations.post(home, reply);
    });
  }
}
