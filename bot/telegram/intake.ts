// From updates to the inbox. `take` is synchronous: when it returns, whatever the update needs is on
// disk and Telegram may be told so. When it throws, the update has to stay unconfirmed.
import type { CallbackQuery, Message, Update, User, UserFromGetMe } from 'grammy/types';
import { codeOf, escapeMarkdown, messageOf, type Sender } from '../../habitat/internal.ts';
import type { Access } from './access.ts';
import { addressOfMessage, conversationAt, isGroup, type Address } from './address.ts';
import { Audience } from './audience.ts';
import type { BotContext } from './context.ts';
import { nameOf, readMessage, repliedTo, unreadableKind, type Content } from './message.ts';
import type { Previews } from './previews.ts';

export const WANTED_UPDATES = ['message', 'callback_query', 'stopped_message_generation'] as const;

const TRIES_BEFORE_SETTING_ASIDE = 5;
const EXPIRED = 'This button has expired. Send the command again for a fresh one.';

export class Intake {
  readonly #context: BotContext;
  readonly #access: Access;
  readonly #previews: Previews;
  readonly #audience: Audience;
  #stuck: { updateId: number; tries: number } | undefined;

  constructor(context: BotContext, access: Access, previews: Previews, me: UserFromGetMe) {
    this.#context = context;
    this.#access = access;
    this.#previews = previews;
    this.#audience = new Audience(context, me);
  }

  take(update: Update): void {
    try {
      if (update.message) this.#onMessage(update.message);
      else if (update.callback_query) this.#onTap(update.callback_query);
      else this.#onStopButton(update);
    } catch (error) {
      this.#onFailure(update, error);
    }
  }

  #onMessage(message: Message): void {
    const { conversations } = this.#context;
    const address = addressOfMessage(message);
    const conversation = conversationAt(address);
    if (message.migrate_to_chat_id) {
      return conversations.move(
        conversation,
        conversationAt({ chat_id: message.migrate_to_chat_id }),
      );
    }

    const { from } = message;
    const addressed = from && !from.is_bot && this.#audience.addressed(message);
    const content = readMessage(message);
    const unreadable = unreadableKind(message);
    if (!addressed || (!content && !unreadable)) return;

    const key = this.#keyOf(`${address.chat_id}:${message.message_id}`);
    if (!isGroup(address)) this.#tryPairing(from, content?.text ?? '');
    const sender = this.#senderOf(from, address);
    if (!sender) {
      const refuse = (): void =>
        void conversations.post(conversation, { text: refusal(from) }, key);
      if (addressed === 'direct')
        this.#access.refuseOnce({ id: from.id, name: nameOf(from) }, refuse);
    } else if (content) {
      const accepted = conversations.accept({
        conversation,
        key,
        sender,
        messageRef: String(message.message_id),
        ...this.#asMeant(content, message),
      });
      this.#audience.noteTaken(message, content.holdMs !== undefined);
      if (accepted.sensitive) void this.#deleteSecret(address, message.message_id, key);
    } else if (addressed === 'direct') {
      const text = `I cannot read ${unreadable}. Send text, a photo, a file or a voice note.`;
      conversations.post(conversation, { text }, key);
    }
  }

  /** Turns Telegram's ways of saying a thing into the command or text that the core knows. */
  #asMeant(content: Content, message: Message): Content {
    const text = this.#audience.withoutMyName(content.text);
    const replied = repliedTo(message);
    // What follows /start is a pairing code, which has no business in the inbox.
    if (/^\/start\s/.test(text)) return { text: '/start' };
    if (!replied || message.forward_origin) return { ...content, text };

    const isAboutPerson = /^\/(allow|revoke)$/.test(text) && replied.from?.is_bot === false;
    if (isAboutPerson) return { text: `${text} ${replied.from?.id}` };

    const repliedId = { chat_id: message.chat.id, message_id: replied.message_id };
    const { onReply } = this.#context.records.purposeOf(repliedId);
    if (!onReply || /^\/\w+(\s|$)/.test(text)) return { ...content, text };
    return { ...content, text: `${onReply} ${text}`.trimEnd() };
  }

  #onTap({ id, from, message, data = '' }: CallbackQuery): void {
    const { conversations, records, api, logger, stopping } = this.#context;
    const answer = (text?: string): void => {
      const params = { callback_query_id: id, text, show_alert: text !== undefined };
      api.call('answerCallbackQuery', params, { signal: stopping }).catch((error: unknown) => {
        // The button spins a little longer, and the tap has counted all the same.
        logger.info('Could not acknowledge a tap', { error });
      });
    };

    const address = message ? addressOfMessage(message) : { chat_id: from.id };
    const sender = this.#senderOf(from, address);
    if (!sender) {
      const isFirst = this.#access.refuseOnce({ id: from.id, name: nameOf(from) });
      return answer(isFirst ? refusal(from) : undefined);
    }

    const command = records.commandFor(data);
    if (!message || !command) return answer(EXPIRED);

    const tapped = { chat_id: address.chat_id, message_id: message.message_id };
    const purpose = records.purposeOf(tapped);
    const shown = purpose.card ? records.findCard(purpose.card) : undefined;
    // After a repeated send there are two copies, and the answer belongs on the one in view.
    if (shown && shown.message_id !== tapped.message_id) records.save(tapped, purpose);

    conversations.accept({
      conversation: conversationAt(address),
      key: this.#keyOf(`tap:${id}`),
      sender,
      text: command,
      tap: { card: purpose.card },
    });
    answer();
  }

  #onStopButton({ update_id, stopped_message_generation: stopped }: Update): void {
    if (!stopped) return;

    const address = { chat_id: stopped.chat.id, message_thread_id: stopped.message_thread_id };
    const conversation = conversationAt(address);
    const sender = this.#senderOf({ ...stopped.chat, is_bot: false }, address);
    // A press that arrives after its turn has ended must not stop the next one.
    if (!sender || !this.#previews.isLive(conversation, stopped.draft_id)) return;

    const key = this.#keyOf(`stop:${update_id}:${stopped.draft_id}`);
    this.#context.conversations.accept({ conversation, key, sender, text: '/stop' });
  }

  #tryPairing(from: User, text: string): void {
    const code = /^\/start\s+(\S+)$/.exec(text)?.[1];
    if (!code || !this.#access.pair({ id: from.id, name: nameOf(from) }, code)) return;
    this.#context.notify(`Paired with ${nameOf(from)} (id ${from.id}), who is now the owner.`);
  }

  /** Undefined for a stranger. */
  #senderOf(user: User, address: Address): Sender | undefined {
    const role = this.#access.roleOf(user.id);
    if (role === 'stranger') return undefined;
    if (role === 'owner') this.#access.updateHome();

    const id = String(user.id);
    return { id, name: nameOf(user), isOwner: role === 'owner', inGroup: isGroup(address) };
  }

  async #deleteSecret(address: Address, message_id: number, key: string): Promise<void> {
    const { api, conversations, logger } = this.#context;
    try {
      await api.call('deleteMessage', { chat_id: address.chat_id, message_id });
    } catch (error) {
      if (/not found/i.test(messageOf(error))) return;
      try {
        const text = 'I could not delete your message with the secret. Please delete it yourself.';
        conversations.post(conversationAt(address), { text }, `${key}:undeleted`);
      } catch (cause) {
        logger.error('A message with a secret is still in the chat', { error, cause });
      }
    }
  }

  /** Throws the error again, unless the update is past hope and would leave the bot deaf. */
  #onFailure(update: Update, error: unknown): void {
    const { api, conversations, logger, workspace, stopping } = this.#context;
    const tries = this.#stuck?.updateId === update.update_id ? this.#stuck.tries + 1 : 1;
    this.#stuck = { updateId: update.update_id, tries };
    if (tries === 1) logger.error('Could not store an update', { id: update.update_id, error });

    const address = this.#whereToExplain(update);
    const cause = workspace.masker.text(messageOf(error));
    if (codeOf(error) === 'STORAGE_FAILED') {
      // The outbox is on the same disk, so this is the one message that goes round it.
      const text = `I cannot store your message. ${cause} I will answer once that is mended.`;
      if (address && tries === 1) {
        api.call('sendMessage', { ...address, text }, { signal: stopping }).catch(() => {});
      }
      throw error;
    }

    if (tries < TRIES_BEFORE_SETTING_ASIDE) throw error;
    const text = `I could not take in one of your messages (${escapeMarkdown(cause)}). Send it again.`;
    const key = this.#keyOf(`failed:${update.update_id}`);
    if (address) conversations.post(conversationAt(address), { text }, key);
  }

  #whereToExplain({ message, callback_query: tap }: Update): Address | undefined {
    const from = message?.from ?? tap?.from;
    const place = message ?? tap?.message;
    if (!from || !place?.chat || this.#access.roleOf(from.id) === 'stranger') return undefined;
    return addressOfMessage(place);
  }

  /** Keys come from message ids, because update ids start again at random after a quiet week. */
  #keyOf(arrival: string): string {
    return `telegram:${this.#context.api.botId}:${arrival}`;
  }
}

function refusal({ id }: User): string {
  return `This is a private bot. Your Telegram id is ${id}, should its owner wish to let you in.`;
}
