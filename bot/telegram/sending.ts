// Puts one part of a reply in a chat. When Telegram refuses the part as it is, a plainer form goes
// in its place, and the last of those forms says what went wrong.
import { readFile, stat } from 'node:fs/promises';
import type { ForceReply, InlineKeyboardMarkup, Message } from 'grammy/types';
import { InputFile } from 'grammy/web';
import { clip, codeOf, formatBytes, messageOf, SECOND } from '../../habitat/internal.ts';
import type { Reply, ReplyFile } from '../../habitat/internal.ts';
import type { Address } from './address.ts';
import { TRANSFER_TIMEOUT_MS } from './api.ts';
import type { BotContext } from './context.ts';
import { isFinal, isRefusal, isUnknownMethod, refusal } from './errors.ts';
import { join, plain, type Formatted } from './format/formatted.ts';
import { REPEAT_MARK, type Part } from './format/parts.ts';
import { idOf, type MessageId } from './records.ts';

export const NO_LINK_PREVIEW = { link_preview_options: { is_disabled: true } };

/** An edit that hangs holds up what is more urgent, and trying it again does no harm. */
const EDIT_TIMEOUT_MS = 10 * SECOND;
const MB = 1024 * 1024;
const LARGEST_UPLOAD = 50 * MB;
const LARGEST_PHOTO = 10 * MB;
const PICTURE = /\.(png|jpe?g|webp)$/i;
const TOPIC_GONE = /thread not found|TOPIC_(CLOSED|DELETED)/i;
const CHAT_GONE = /chat not found|deactivated|PEER_ID_INVALID|rights to send (text|messages)/i;

export interface Outgoing {
  reply: Reply;
  part: Part;
  /** An earlier try may have arrived. */
  isRepeat: boolean;
  /** Only the first message of an answer makes a sound. */
  isSilent: boolean;
}

interface Envelope extends Address {
  reply_markup?: InlineKeyboardMarkup | ForceReply;
  disable_notification?: boolean;
}

type Form = () => Promise<Message>;

/** Whether the chat takes no message at all: the bot is blocked there, removed, or never started. */
function isChatClosed(error: unknown): boolean {
  return isRefusal(error, 403) || (isRefusal(error, 400) && CHAT_GONE.test(error.message));
}

export class PartSender {
  readonly #context: BotContext;
  readonly #signal: AbortSignal;

  constructor(context: BotContext, signal: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
  }

  async send(to: Address, outgoing: Outgoing): Promise<MessageId | undefined> {
    let cause = '';
    const explain: Form = () => this.#explain(to, outgoing, `Telegram refused it (${cause})`);

    for (const form of [...(await this.#formsOf(to, outgoing)), explain]) {
      try {
        return idOf(await form(), to);
      } catch (error) {
        const isFileUnknown = outgoing.part.file && isUnknownMethod(error);
        if (!(isAboutContent(error) || isFileUnknown) || form === explain) throw error;
        cause = messageOf(error);
        // What was meant for a topic that has been closed or deleted goes to the chat itself.
        if (to.message_thread_id && TOPIC_GONE.test(cause)) {
          return this.send({ chat_id: to.chat_id }, outgoing);
        }
        this.#context.logger.warn('Telegram refused a message, so a plainer one follows', {
          error,
        });
      }
    }
    throw new Error(cause);
  }

  /** Replaces a card's message. Returns false when that cannot be done, as after it was deleted. */
  async edit(message: MessageId, reply: Reply, { content, file }: Part): Promise<boolean> {
    const { api, records } = this.#context;
    const target = { ...message, reply_markup: records.keyboardFor(reply.buttons) };
    const options = { signal: this.#signal, timeoutMs: file ? undefined : EDIT_TIMEOUT_MS };
    const picture = file && (await bytesOf(file));
    if (typeof picture === 'string') return false;

    const replaceWith = ({ text, entities }: Formatted): Promise<unknown> => {
      if (!picture) {
        const params = { ...target, text, entities, ...NO_LINK_PREVIEW };
        return api.call('editMessageText', params, options);
      }
      const photo = { type: 'photo', media: new InputFile(picture, 'picture.png') } as const;
      const media = { ...photo, caption: text, caption_entities: entities };
      return api.call('editMessageMedia', { ...target, media }, options);
    };

    for (const form of plainerForms(content)) {
      try {
        return !isEmptyYes(await replaceWith(form));
      } catch (error) {
        if (!isFinal(error)) throw error;
        if (/not modified/i.test(messageOf(error))) return true;
        if (!/entit|URL/i.test(messageOf(error))) break;
      }
    }
    return false;
  }

  /** The ways to send a part, the best first. */
  async #formsOf(to: Address, outgoing: Outgoing): Promise<Form[]> {
    const { content, file } = outgoing.part;
    if (!file) {
      return plainerForms(content).map((form) => () => this.#text(to, outgoing, form));
    }

    const bytes = await bytesOf(file);
    if (typeof bytes === 'string') return [() => this.#explain(to, outgoing, bytes)];

    // grammY writes the name into a header as it is.
    const name = file.name.toWellFormed().replace(/[\p{Cc}";\\/]/gu, '_') || 'file';
    const upload =
      (kind: 'photo' | 'document', caption: Formatted): Form =>
      () =>
        this.#file(to, outgoing, kind, new InputFile(bytes, name), caption);
    const isPhoto = PICTURE.test(name) && bytes.length <= LARGEST_PHOTO;
    return [
      upload(isPhoto ? 'photo' : 'document', content),
      ...(isPhoto ? [upload('document', content)] : []),
      upload('document', plain(content.text)),
    ];
  }

  #text(to: Address, outgoing: Outgoing, content: Formatted): Promise<Message> {
    const params = { ...this.#envelope(to, outgoing), ...marked(content, outgoing) };
    const options = { signal: this.#signal };
    return this.#context.api.call('sendMessage', { ...params, ...NO_LINK_PREVIEW }, options);
  }

  async #file(
    to: Address,
    outgoing: Outgoing,
    kind: 'photo' | 'document',
    file: InputFile,
    caption: Formatted,
  ): Promise<Message> {
    const { api } = this.#context;
    const { text, entities } = marked(caption, outgoing);
    const params = { ...this.#envelope(to, outgoing), caption: text, caption_entities: entities };
    const options = { signal: this.#signal, timeoutMs: TRANSFER_TIMEOUT_MS };
    const sent = await (kind === 'photo'
      ? api.call('sendPhoto', { ...params, photo: file }, options)
      : api.call('sendDocument', { ...params, document: file }, options));
    if (isEmptyYes(sent)) throw refusal('it takes no files', 501);
    return sent;
  }

  /** Says why a part is missing, with as much of its text as is sure to pass. */
  #explain(to: Address, outgoing: Outgoing, why: string): Promise<Message> {
    const { content, file } = outgoing.part;
    const note = `I could not send ${file?.name ?? 'a message'}: ${why}.`;
    const text = [file ? content.text : '', clip(note, 1000).toWellFormed()].filter(Boolean);
    return this.#text(to, { ...outgoing, part: { content } }, join(text, '\n\n'));
  }

  #envelope(to: Address, { reply, part, isSilent }: Outgoing): Envelope {
    const envelope = { ...to, disable_notification: isSilent || reply.isSilent || undefined };
    if (!part.isMain) return envelope;
    if (reply.wantsReply) return { ...envelope, reply_markup: { force_reply: true } };
    return { ...envelope, reply_markup: this.#context.records.keyboardFor(reply.buttons) };
  }
}

function isAboutContent(error: unknown): boolean {
  return isRefusal(error, 400, 413) && !error.movedTo && !isChatClosed(error);
}

/** A file or an edit is answered with its message, but some servers say `true` to anything. */
function isEmptyYes(result: unknown): boolean {
  return result === true;
}

function marked(content: Formatted, { isRepeat }: Outgoing): Formatted {
  return isRepeat ? join([REPEAT_MARK, content]) : content;
}

/**
 * A text, and what to send if Telegram refuses it. The addresses of links then follow the text, where
 * there is room. Code is given up last, since it is what keeps others' words from being tapped.
 */
function plainerForms(content: Formatted): Formatted[] {
  const { text, entities } = content;
  const urls = entities.flatMap((entity) => (entity.type === 'text_link' ? entity.url : []));
  const whole = [text, ...urls].join('\n');
  const bare = plain(whole.length <= 4000 ? whole : text);
  const code = entities.filter(({ type }) => type === 'code' || type === 'pre');
  const isLinkSuspect = urls.length > 0 && code.length > 0;
  return [content, ...(isLinkSuspect ? [{ ...bare, entities: code }] : []), bare];
}

function sourceOf(file: ReplyFile): Buffer | string {
  if ('path' in file) return file.path;
  return 'base64' in file ? Buffer.from(file.base64, 'base64') : Buffer.from(file.content);
}

/** A file's content, or the reason why it cannot be sent. */
async function bytesOf(file: ReplyFile): Promise<Uint8Array | string> {
  try {
    const source = sourceOf(file);
    const size = typeof source === 'string' ? (await stat(source)).size : source.length;
    if (size === 0) return 'it is empty';
    if (size > LARGEST_UPLOAD) {
      return `it has ${formatBytes(size)}, and Telegram takes up to ${formatBytes(LARGEST_UPLOAD)}`;
    }
    return typeof source === 'string' ? await readFile(source) : source;
  } catch (error) {
    return codeOf(error) === 'ENOENT' ? 'it is no longer there' : messageOf(error);
  }
}
