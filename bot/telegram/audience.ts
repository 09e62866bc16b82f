// Whether a message is meant for the bot. In a group, most are not.
import type { Chat, Message, UserFromGetMe } from 'grammy/types';
import { findCommand, nameKey, parseCommand } from '../../habitat/internal.ts';
import { addressOfMessage, conversationAt } from './address.ts';
import type { BotContext } from './context.ts';
import { repliedTo } from './message.ts';

/**
 * - `direct`: in private, or by a mention, a reply or a command.
 * - `implied`: in a bound topic, or the sequel of a message that was for the bot.
 */
export type Addressed = 'direct' | 'implied' | undefined;

const MENTION = /(?<!\S)@(\w+)/g;
/** Telegram dates a message to the second. */
const SEQUEL_SECONDS = 3;

const PRIVACY_MODE =
  'Unless I am an admin here, Telegram shows me only commands and replies. Make me one, or turn ' +
  'off privacy mode with @BotFather and add me again.';

interface Taken {
  /** It is the start of a paste or an album. */
  expectsMore: boolean;
  isSecret: boolean;
}

export class Audience {
  readonly #context: BotContext;
  readonly #me: UserFromGetMe;
  /** The latest message that was for the bot, by conversation and sender. */
  readonly #latest = new Map<string, Taken & Pick<Message, 'date' | 'message_id'>>();

  constructor(context: BotContext, me: UserFromGetMe) {
    this.#context = context;
    this.#me = me;
  }

  addressed(message: Message): Addressed {
    if (isPrivate(message)) return 'direct';

    const { conversations } = this.#context;
    const text = message.forward_origin ? '' : (message.text ?? message.caption ?? '');
    const bot = parseCommand(text)?.bot;
    if (bot) return this.#isMe(bot) ? 'direct' : undefined;

    // A bare command that Jeeves does not have is probably another bot's.
    const isReply = repliedTo(message)?.from?.id === this.#me.id;
    if (this.isKnownCommand(text) || isReply || this.#mentionsMe(message, text)) return 'direct';

    // Only the first piece of a paste or an album has the mention, as has the comment on a forward.
    const isSequel =
      this.pieceBefore(message) ?? (message.forward_origin && this.#justBefore(message));
    const isBound = conversations.chats.boundProject(conversationAt(addressOfMessage(message)));
    return isBound || isSequel ? 'implied' : undefined;
  }

  isKnownCommand(text: string): boolean {
    const name = parseCommand(text)?.name;
    return Boolean(name && findCommand(this.#context.conversations.commands(), name));
  }

  noteTaken(message: Message, taken: Taken): void {
    this.#latest.set(keyOf(message), {
      ...taken,
      date: message.date,
      message_id: message.message_id,
    });
  }

  /** The first message of the paste or album that this one continues, if there is one. */
  pieceBefore(message: Message): Taken | undefined {
    const before = this.#justBefore(message);
    return before?.expectsMore ? before : undefined;
  }

  /** Under privacy mode a topic that has just been bound would stay silent, with no hint why. */
  warnIfDeaf(message: Message): void {
    const line = parseCommand(message.text ?? '');
    const isBinding = line?.name === 'switch' && !['', 'main'].includes(nameKey(line.args));
    if (!isBinding || isPrivate(message) || this.#me.can_read_all_group_messages) return;

    const conversation = conversationAt(addressOfMessage(message));
    this.#context.conversations.post(conversation, PRIVACY_MODE, `privacy-mode:${message.chat.id}`);
  }

  /** `@this_bot /status api` becomes `/status api`. */
  withoutMyName(text: string): string {
    return text.replace(/^@(\w+)[,:]?\s+(?=\S)/, (all, name: string) =>
      this.#isMe(name) ? '' : all,
    );
  }

  #justBefore(message: Message): Taken | undefined {
    const latest = this.#latest.get(keyOf(message));
    if (!latest || latest.message_id >= message.message_id) return undefined;
    return message.date - latest.date <= SEQUEL_SECONDS ? latest : undefined;
  }

  #mentionsMe(message: Message, text: string): boolean {
    const entities = message.entities ?? message.caption_entities;
    if (!entities) return [...text.matchAll(MENTION)].some(([, name = '']) => this.#isMe(name));
    return entities.some(
      ({ type, offset, length }) =>
        type === 'mention' && this.#isMe(text.slice(offset + 1, offset + length)),
    );
  }

  #isMe(username: string): boolean {
    return username.toLowerCase() === this.#me.username.toLowerCase();
  }
}

function isPrivate({ chat }: Message): boolean {
  return chat.type ? chat.type === 'private' : (chat as Chat).id > 0;
}

function keyOf(message: Message): string {
  return `${conversationAt(addressOfMessage(message))}:${message.from?.id}`;
}
