// What the Bot API refuses in a message. Where the real one quietly repairs or drops bad
// formatting, the stand-in refuses it too, because the reader would not see what was meant.

export interface Entity {
  type: string;
  offset: number;
  length: number;
  url?: string;
  language?: string;
}

export interface FormattedText {
  text: string;
  entities: Entity[];
}

export interface KeyboardButton {
  text: string;
  callback_data?: string;
  url?: string;
}

export interface ReplyMarkup {
  inline_keyboard?: KeyboardButton[][];
  force_reply?: boolean;
}

/** An answer of `ok: false`. */
export class Refusal extends Error {
  readonly status: number;
  readonly parameters: object | undefined;

  constructor(status: number, description: string, parameters?: object) {
    super(description);
    this.status = status;
    this.parameters = parameters;
  }
}

export function badRequest(reason: string, parameters?: object): Refusal {
  return new Refusal(400, `Bad Request: ${reason}`, parameters);
}

export function tooManyRequests(seconds: number): Refusal {
  return new Refusal(429, `Too Many Requests: retry after ${seconds}`, { retry_after: seconds });
}

const LONGEST = { message: 4096, caption: 1024, draft: 4096 };
const MOST_RAW_BYTES = 32_768;
const MOST_ENTITIES = 100;
const MOST_ENTITY_BYTES = 9500;
const MOST_BUTTONS = 100;
const MOST_BUTTONS_IN_A_ROW = 8;

const STYLES = ['bold', 'italic', 'underline', 'strikethrough', 'spoiler', 'text_link'];
const CODE = ['code', 'pre'];
const QUOTES = ['blockquote', 'expandable_blockquote'];

/** Checks text and formatting as `sendMessage` does, and returns what the chat would show. */
export function checkText(
  kind: keyof typeof LONGEST,
  raw = '',
  given: Entity[] = [],
  parseMode?: string,
): FormattedText {
  if (!raw.isWellFormed()) throw badRequest('text must be encoded in UTF-8');
  if (Buffer.byteLength(raw) > MOST_RAW_BYTES) throw badRequest('text is too long');

  const { text, entities } = parseMode
    ? { text: parseHtml(raw, parseMode), entities: [] }
    : { text: raw, entities: given };
  if (kind === 'message' && text.trim() === '') throw badRequest('message text is empty');
  if (text.length > LONGEST[kind] && Array.from(text).length > LONGEST[kind]) {
    throw badRequest(kind === 'caption' ? 'message caption is too long' : 'message is too long');
  }

  checkEntities(text, entities);
  return { text, entities };
}

function checkEntities(text: string, entities: Entity[]): void {
  const bytes = Buffer.byteLength(JSON.stringify(entities));
  if (entities.length > MOST_ENTITIES || bytes > MOST_ENTITY_BYTES) {
    throw badRequest('ENTITIES_TOO_LONG');
  }

  for (const [index, entity] of entities.entries()) {
    const clashes = entities.slice(0, index).map((other) => clashOf(entity, other));
    const problem = problemOf(entity, text) ?? clashes.find(Boolean);
    if (problem) throw badRequest(`can't parse entities: ${problem} at offset ${entity.offset}`);
  }
}

function problemOf({ type, offset, length, url = '' }: Entity, text: string): string | undefined {
  if (![...STYLES, ...CODE, ...QUOTES].includes(type)) return `unsupported type ${type}`;
  if (offset < 0 || length <= 0 || offset + length > text.length) return 'entity out of range';
  if (!text.slice(offset, offset + length).isWellFormed()) return 'entity inside a UTF-16 symbol';
  if (type === 'text_link' && !/^https?:\/\/[^\s/]+\.[^\s/]\S*$/i.test(url))
    return 'wrong HTTP URL';
  return undefined;
}

function clashOf(a: Entity, b: Entity): string | undefined {
  const end = (entity: Entity): number => entity.offset + entity.length;
  if (end(a) <= b.offset || end(b) <= a.offset) return undefined;

  const holds = (outer: Entity, inner: Entity): boolean =>
    outer.offset <= inner.offset && end(inner) <= end(outer);
  if (QUOTES.includes(a.type) && QUOTES.includes(b.type)) return 'nested quotes';
  if (QUOTES.includes(a.type)) return holds(a, b) ? undefined : 'entity crosses a quote';
  if (QUOTES.includes(b.type)) return holds(b, a) ? undefined : 'entity crosses a quote';
  if (CODE.includes(a.type) || CODE.includes(b.type)) return 'code combined with a style';
  if (a.type === 'text_link' && b.type === 'text_link') return 'nested links';
  return holds(a, b) || holds(b, a) ? undefined : 'overlapping entities';
}

const HTML_TAG =
  /^(b|strong|i|em|u|ins|s|strike|del|a|code|pre|span|blockquote|tg-(spoiler|emoji|time))$/;
const HTML_ESCAPES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"' };

/** Checks the tags and keeps the text. Jeeves sends entities; bots that it is compared with do this. */
function parseHtml(html: string, parseMode: string): string {
  if (parseMode.toUpperCase() !== 'HTML') throw badRequest('unsupported parse_mode');

  const open: string[] = [];
  const text = html.replace(/<(\/?)([\w-]*)[^<>]*(>?)/g, (_tag, slash, name: string, closed) => {
    if (!closed || !HTML_TAG.test(name) || (slash && open.pop() !== name)) {
      throw badRequest(`can't parse entities: unsupported or unmatched tag "${name}"`);
    }
    if (!slash) open.push(name);
    return '';
  });
  if (open.length > 0) throw badRequest(`can't parse entities: can't find end tag "${open[0]}"`);
  return text.replace(/&(lt|gt|amp|quot);/g, (_escape, name: string) => HTML_ESCAPES[name] ?? '');
}

export function checkButtons(markup: ReplyMarkup | undefined): KeyboardButton[][] {
  const rows = markup?.inline_keyboard ?? [];
  if (rows.flat().length > MOST_BUTTONS || rows.some((row) => row.length > MOST_BUTTONS_IN_A_ROW)) {
    throw badRequest('REPLY_MARKUP_TOO_LONG');
  }

  for (const button of rows.flat()) {
    if (!button.text?.trim()) throw badRequest('inline keyboard button text is empty');
    if (!button.text.isWellFormed()) throw badRequest('button text must be encoded in UTF-8');
    const bytes = Buffer.byteLength(button.callback_data ?? '');
    if (!button.url && (bytes < 1 || bytes > 64)) throw badRequest('BUTTON_DATA_INVALID');
  }
  return rows;
}

export interface MenuCommand {
  command: string;
  description: string;
}

export function checkMenu(commands: MenuCommand[]): MenuCommand[] {
  if (commands.length > 100) throw badRequest('BOT_COMMANDS_TOO_MUCH');
  for (const { command, description } of commands) {
    if (!/^[a-z0-9_]{1,32}$/.test(command)) throw badRequest('BOT_COMMAND_INVALID');
    if (!description || description.length > 256) {
      throw badRequest('BOT_COMMAND_DESCRIPTION_INVALID');
    }
  }
  return commands;
}

/** Telegram allows "short bursts", and gives no figure. */
const LONGEST_BURST = 10;

/** One call a second in a chat, after a short burst. 20 in any minute in a group, and 30 a second in all. */
export class RateLimits {
  /** When each chat's burst is whole again. */
  readonly #restedAt = new Map<number, number>();
  #calls: { chatId: number; at: number }[] = [];

  spend(chatId: number, now: number): void {
    const restedAt = Math.max(now, this.#restedAt.get(chatId) ?? now) + 1000;
    this.#calls = this.#calls.filter(({ at }) => at > now - 60_000);
    const inGroup = this.#calls.filter((call) => call.chatId === chatId && chatId < 0);

    const allowedAt = Math.max(
      restedAt - LONGEST_BURST * 1000,
      (inGroup.at(-20)?.at ?? -Infinity) + 60_000,
      (this.#calls.at(-30)?.at ?? -Infinity) + 1000,
    );
    if (allowedAt > now) throw tooManyRequests(Math.ceil((allowedAt - now) / 1000));
    this.#restedAt.set(chatId, restedAt);
    this.#calls.push({ chatId, at: now });
  }
}
