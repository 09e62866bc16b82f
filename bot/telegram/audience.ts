// Whether a message is meant for the bot. In a group, most are not.
import type { Message, UserFromGetMe } from 'grammy/types';
import { addressOfMessage, conversationAt } from './address.ts';
import type { BotContext } from './context.ts';
import { repliedTo } from './message.ts';

/**
 * - `direct`: in private, or by a mention, a reply or a command.
 * - `implied`: in a bound topic, or the sequel of a message that was for the bot.
 */
export type Addressed = 'direct' | 'implied' | undefined;

const COMMAND = /^\/(\w+)(?:@(\w+))?(?=\s|$)/;
/** Telegram dates a message to the second. */
const SEQUEL_SECONDS = 3;

export class Audience {
  readonly #context: BotContext;
  readonly #me: UserFromGetMe;
  /** The latest group message that was for the bot, by conversation and sender. */
  readonly #latest = new Map<string, { date: number; expectsMore: boolean }>();

  constructor(context: BotContext, me: UserFromGetMe) {
    this.#context = context;
    this.#me = me;
  }

  addressed(message: Message): Addressed {
    if (message.chat.type === 'private') return 'direct';

    const { conversations } = this.#context;
    const text = message.forward_origin ? '' : (message.text ?? message.caption ?? '');
    const [, command, bot] = COMMAND.exec(text) ?? [];
    if (bot) return this.#isMe(bot) ? 'direct' : undefined;

    // A bare command that Jeeves does not have is probably another bot's.
    const isKnown = conversations.commands().some(({ name }) => name === command?.toLowerCase());
    const isReply = repliedTo(message)?.from?.id === this.#me.id;
    if (isKnown || isReply || this.#mentionsMe(message, text)) return 'direct';

    const isBound = conversations.boundProject(conversationAt(addressOfMessage(message)));
    return isBound || this.#isSequel(message) ? 'implied' : undefined;
  }

  /** Only the first piece of a paste or an album has the mention, as has the comment on a forward. */
  noteTaken(message: Message, expectsMore: boolean): void {
    if (message.chat.type === 'private') return;
    this.#latest.set(keyOf(message), { date: message.date, expectsMore });
  }

  /** `/status@this_bot api` and `@this_bot /status api` both become `/status api`. */
  withoutMyName(text: string): string {
    return text
      .replace(/^@(\w+)[,:]?\s+(?=\S)/, (all, name: string) => (this.#isMe(name) ? '' : all))
      .replace(COMMAND, (all, name: string, bot = '') => (this.#isMe(bot) ? `/${name}` : all));
  }

  #isSequel(message: Message): boolean {
    const latest = this.#latest.get(keyOf(message));
    if (!latest || message.date - latest.date > SEQUEL_SECONDS) return false;
    return latest.expectsMore || message.forward_origin !== undefined;
  }

  #mentionsMe(message: Message, text: string): boolean {
    return (message.entities ?? message.caption_entities ?? []).some(
      ({ type, offset, length }) =>
        type === 'mention' && this.#isMe(text.slice(offset + 1, offset + length)),
    );
  }

  #isMe(username: string): boolean {
    return username.toLowerCase() === this.#me.username.toLowerCase();
  }
}

function keyOf(message: Message): string {
  return `${conversationAt(addressOfMessage(message))}:${message.from?.id}`;
}
