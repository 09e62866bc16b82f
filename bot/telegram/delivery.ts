// Drains the outbox. Each conversation has its own loop, so its replies keep their order and a chat
// that has to wait holds up no other. A part is marked as in flight before it is sent: if that mark
// is still there at the next try, nobody knows whether it arrived, and it goes out as a repeat.
import {
  DAY,
  escapeMarkdown,
  sleep,
  withDeadline,
  type OutboxItem,
} from '../../habitat/internal.ts';
import { isRefusalOfStranger } from './access.ts';
import { addressOf, conversationAt } from './address.ts';
import { keepUp, needsUpkeep } from './card-upkeep.ts';
import type { BotContext } from './context.ts';
import { isRefusal, retryDelay, TelegramError } from './errors.ts';
import { partsOf } from './format/parts.ts';
import type { MessageId } from './records.ts';
import { closeChats, hasStranger, isWithheld, withhold } from './revocation.ts';
import { PartSender, type Outgoing } from './sending.ts';

export class Delivery {
  readonly #context: BotContext;
  readonly #sender: PartSender;
  readonly #cutOff = new AbortController();
  /** The conversations that have a loop running. */
  readonly #draining = new Set<string>();
  /** Tries that are under way, as opposed to waiting for their time. */
  readonly #tries = new Set<Promise<unknown>>();

  constructor(context: BotContext) {
    this.#context = context;
    this.#sender = new PartSender(context, this.#cutOff.signal);
  }

  wake(conversation: string): void {
    if (this.#draining.has(conversation) || this.#context.stopping.aborted) return;
    this.#draining.add(conversation);
    this.#start(conversation, 0);
  }

  async idle(): Promise<void> {
    while (this.#tries.size > 0) await Promise.all(this.#tries);
  }

  /** Sends that are on their way get a moment to finish, which spares the reader a repeat. */
  async stop(graceMs: number): Promise<void> {
    const grace = { clock: this.#context.clock, ms: graceMs };
    if (graceMs > 0) await withDeadline(grace, () => this.idle()).catch(() => {});
    this.#cutOff.abort();
    await this.idle();
  }

  #start(conversation: string, failures: number): void {
    // A reply may be announced inside the transaction that stores it, so the work starts after that.
    const attempt = Promise.resolve()
      .then(() => this.#drain(conversation, failures))
      .finally(() => this.#tries.delete(attempt));
    this.#tries.add(attempt);
  }

  /** Sends until nothing is left, or until a failure, after which it starts again later. */
  async #drain(conversation: string, failures: number): Promise<void> {
    const { conversations, clock, logger, stopping } = this.#context;
    try {
      let lastAnswered: number | undefined;
      while (!stopping.aborted) {
        const item = conversations.outbox.next(conversation);
        if (!item) break;

        const isSequel = item.inboxId !== undefined && item.inboxId === lastAnswered;
        if (this.#isForStranger(item)) this.#shutOut(item);
        else if (isWithheld(this.#context, item)) withhold(this.#context, item);
        else await this.#deliver(item, isSequel, () => (failures = 0));
        lastAnswered = item.inboxId;
      }
      this.#draining.delete(conversation);
    } catch (error) {
      if (++failures === 1) logger.warn('A reply has to wait', { conversation, error });
      sleep(clock, retryDelay(error, failures), stopping).then(
        () => this.#start(conversation, failures),
        () => {},
      );
    }
  }

  async #deliver(item: OutboxItem, isSequel: boolean, onProgress: () => void): Promise<void> {
    const { conversations, database, records, stopping } = this.#context;
    const { id, conversation, reply, partsSent } = item;
    const parts = await partsOf(reply);
    const hasUpkeep = needsUpkeep(reply);

    try {
      for (const [index, part] of parts.entries()) {
        if (index < partsSent) continue;
        if (stopping.aborted || isWithheld(this.#context, item)) return;

        const isRepeat = item.inFlight && index === partsSent;
        const message = await this.#put(conversation, id, {
          reply,
          part,
          isRepeat,
          isSilent: isSequel || index > 0,
        });
        database.transaction(() => {
          // Any part may be replied to, and the main one alone is the card.
          const card = part.isMain ? reply.card : undefined;
          if (message) records.save(message, { card, onReply: reply.onReply });
          if (index < parts.length - 1 || hasUpkeep) conversations.outbox.markPartSent(id);
          else conversations.outbox.markSent(id);
        });
        onProgress();
      }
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
