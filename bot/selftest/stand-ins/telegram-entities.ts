// What Telegram makes tappable by itself. It looks through every text, a bot's too, and drops only
// what overlaps code or a link.
import type { Entity } from './telegram-rules.ts';

/** A sample of the top-level domains that Telegram knows. Several also end the names of files. */
const DOMAINS = 'com|org|net|io|dev|app|me|ru|de|uk|md|py|sh|rs|pl|zip|name';
const REST_OF_URL = String.raw`(?:[^\s<>"«»]*[^\s<>"«».,:;!?')])?`;
const HOST = String.raw`(?:[\p{L}\d_-]+\.)+(?:${DOMAINS})(?![\p{L}\d])|\d{1,3}(?:\.\d{1,3}){3}`;

/** Of two that start at one place, the earlier one here counts. */
const PATTERNS = {
  email: String.raw`(?<![\w.+-])[\w.+-]+@(?:${HOST})`,
  url: String.raw`(?:https?|tg|ton)://\w${REST_OF_URL}|(?<![\p{L}\d_.-])(?:${HOST})(?:[:/?#]${REST_OF_URL})?`,
  bot_command: String.raw`(?<![\p{L}\d_/<>])/\w{1,64}(?:@\w{3,32})?(?![\p{L}\d_/<>])`,
  mention: String.raw`(?<![\p{L}\d_])@\w{2,32}(?![\p{L}\d_])`,
  hashtag: String.raw`(?<![\p{L}\d_])#[\d_]*\p{L}[\p{L}\d_]*`,
  cashtag: String.raw`(?<![\p{L}\d_$])\$[A-Z]{1,8}(?![\p{L}\d_$])`,
};
const TYPES = Object.keys(PATTERNS);
const ANY = new RegExp(`(${Object.values(PATTERNS).join(')|(')})`, 'gu');

export function detectEntities(text: string): Entity[] {
  return [...text.matchAll(ANY)].map((match) => ({
    type: TYPES[match.slice(1).findIndex(Boolean)] ?? 'url',
    offset: match.index,
    length: match[0].length,
  }));
}

/** All that a person could tap in a message's text: each word as it stands, and each link's address. */
export function tappableIn({ text, entities }: { text: string; entities: Entity[] }): string[] {
  const closed = entities.filter(({ type }) => ['code', 'pre', 'text_link'].includes(type));
  const isOpen = ({ offset, length }: Entity): boolean =>
    closed.every(
      (other) => offset + length <= other.offset || other.offset + other.length <= offset,
    );

  return [...detectEntities(text).filter(isOpen), ...closed.filter(({ url }) => url)]
    .sort((a, b) => a.offset - b.offset)
    .map(({ url, offset, length }) => url ?? text.slice(offset, offset + length));
}
