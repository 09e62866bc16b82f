// Reads a Telegram message: what its sender wrote, and what came along with it.
import type { Message, MessageOrigin, User } from 'grammy/types';
import { clip, codeBlock, type Incoming, type Quote } from '../../habitat/internal.ts';
import { attachmentOf } from './attachments.ts';

export type Content = Pick<Incoming, 'text' | 'quotes' | 'attachments' | 'holdMs'>;

/** Telegram cuts a long paste at a line end, so even a first piece this short can have a sequel. */
const SHORTEST_FIRST_PIECE = 2000;
const PASTE_HOLD_MS = 2000;
/** The messages of an album, or of several forwards, come moments apart. */
const BATCH_HOLD_MS = 600;

const UNREADABLE = {
  sticker: 'stickers',
  location: 'locations',
  contact: 'contacts',
  poll: 'polls',
  dice: 'dice',
  game: 'games',
  story: 'stories',
  checklist: 'checklists',
  paid_media: 'paid media',
  rich_message: 'rich messages',
};

/** Undefined when there is nothing to read, as in "Ann joined the group". */
export function readMessage(message: Message): Content | undefined {
  const written = textOf(message);
  const attachment = attachmentOf(message);
  if (!written && !attachment) return undefined;

  const attachments = attachment ? [attachment] : [];
  const isInBatch = message.media_group_id !== undefined || message.forward_origin !== undefined;
  const isLong = (message.text?.length ?? 0) >= SHORTEST_FIRST_PIECE;
  const holdMs = isLong ? PASTE_HOLD_MS : isInBatch ? BATCH_HOLD_MS : undefined;

  if (message.forward_origin) {
    const from = authorOf(message.forward_origin);
    const text = written || `(${attachment?.name})`;
    return { text: '', quotes: [{ kind: 'forwarded', from, text }], attachments, holdMs };
  }

  // "What is this?" under a file is about that file. The bot's own files are known to it.
  const replied = repliedTo(message);
  const repliedFile = replied && !replied.from?.is_bot && attachmentOf(replied);
  if (repliedFile) attachments.push(repliedFile);
  return { text: written, quotes: quotesOf(message), attachments, holdMs };
}

/** Names, in the plural, a kind of message that a person can send and Jeeves cannot read. */
export function unreadableKind(message: Message): string | undefined {
  return Object.entries(UNREADABLE).find(([field]) => field in message)?.[1];
}

/** Every message in a topic counts as a reply to the one that opened it, which nobody means. */
export function repliedTo({ reply_to_message: replied }: Message): Message | undefined {
  return replied?.forum_topic_created ? undefined : (replied as Message | undefined);
}

/** The sender is optional, and a private chat has its person's id. */
export function senderOf({ from, chat }: Message): User | undefined {
  if (from || chat.type !== 'private') return from;
  return { id: chat.id, is_bot: false, first_name: chat.first_name };
}

export function nameOf({ first_name, last_name }: User): string {
  return clip([first_name, last_name].filter(Boolean).join(' ').replace(/\s+/g, ' '), 64);
}

function quotesOf(message: Message): Quote[] {
  const replied = repliedTo(message);
  const text = message.quote?.text ?? (replied && textOf(replied));
  if (!text) return [];

  const elsewhere = message.external_reply?.origin ?? replied?.forward_origin;
  const from = elsewhere ? authorOf(elsewhere) : replied?.from && nameOf(replied.from);
  return [{ kind: 'quoted', from, text }];
}

function authorOf(origin: MessageOrigin): string | undefined {
  switch (origin.type) {
    case 'user':
      return nameOf(origin.sender_user);
    case 'hidden_user':
      return origin.sender_user_name;
    case 'chat':
      return origin.sender_chat.title;
    case 'channel':
      return origin.chat.title;
  }
}

/** Telegram keeps link targets and code fences beside the text. They matter, so they go back in. */
function textOf(message: Message): string {
  const text = message.text ?? message.caption ?? '';
  if (text.startsWith('/')) return text;

  let restored = '';
  let done = 0;
  for (const entity of message.entities ?? message.caption_entities ?? []) {
    if (entity.offset < done || (entity.type !== 'text_link' && entity.type !== 'pre')) continue;

    restored += text.slice(done, entity.offset);
    done = entity.offset + entity.length;
    const inner = text.slice(entity.offset, done);
    restored +=
      entity.type === 'pre' ? codeBlock(inner, entity.language) : `${inner} (${entity.url})`;
  }
  return restored + text.slice(done);
}
