// A reply as the messages that will carry it. The same reply always gives the same parts, so a
// delivery that was interrupted goes on from a stored count.
import type { Reply, ReplyFile } from '../../../habitat/internal.ts';
import { formatText } from './format.ts';
import { isBlank, join, plain, type Formatted } from './formatted.ts';
import { withoutLongListing } from './listing.ts';
import { firstPart, LONGEST_MESSAGE, splitMessage } from './split.ts';

export interface Part {
  /** The text, or the file's caption. */
  content: Formatted;
  file?: ReplyFile;
  /** The part that carries the buttons, and that a card's next version replaces. */
  isMain?: boolean;
}

/** Leads a message that may have arrived before. Every part leaves room for it. */
export const REPEAT_MARK = '↻ ';

const MESSAGE_ROOM = LONGEST_MESSAGE - REPEAT_MARK.length;
const CAPTION_ROOM = 1024 - REPEAT_MARK.length;
const MOST_MESSAGES = 4;
/** Markdown past this could not fit those messages, so only its start is parsed. */
const LONGEST_PARSED = 24_000;
const EXCERPT = 700;
/** A card is one message, so its excerpt is as much as that can hold. */
const CARD_EXCERPT = 3500;

export async function partsOf(reply: Reply): Promise<Part[]> {
  const { messages, overflow } = await layOut(reply);
  const files = [overflow, reply.file].filter((file) => file !== undefined);
  const fileParts = files.map((file) => ({ content: plain(''), file }));

  const [first = plain(''), second] = messages;
  // A card's next version replaces its picture too, but could not take back any other file.
  const mayBeCaption = !reply.card || (files[0] !== undefined && 'base64' in files[0]);
  const fitsAsCaption = !second && first.text.length <= CAPTION_ROOM && mayBeCaption;
  if (files.length > 0 && fitsAsCaption) {
    return [{ content: first, file: files[0], isMain: true }, ...fileParts.slice(1)];
  }

  const shown = messages.length > 0 ? messages : [plain('(The reply was empty.)')];
  return [...shown.map((content) => ({ content, isMain: content === shown.at(-1) })), ...fileParts];
}

async function layOut(reply: Reply): Promise<{ messages: Formatted[]; overflow?: ReplyFile }> {
  const { text, file } = withoutLongListing(reply.text);
  const fitsParser = text.length <= LONGEST_PARSED;
  const whole = await formatText(fitsParser ? text : text.slice(0, 2 * CARD_EXCERPT));

  const messages = splitMessage(whole, MESSAGE_ROOM);
  const mostMessages = reply.card ? 1 : MOST_MESSAGES;
  if (fitsParser && messages.length <= mostMessages) return { messages, overflow: file };

  const excerpt = firstPart(whole, reply.card ? CARD_EXCERPT : EXCERPT);
  const note = `${isBlank(excerpt.text) ? '' : '\n…\n'}The whole reply is in the file.`;
  return { messages: [join([excerpt, note])], overflow: { name: 'reply.md', content: reply.text } };
}
