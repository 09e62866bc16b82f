// What the bot remembers about its own messages, so that cards and buttons outlive a restart.
import { hash } from 'node:crypto';
import type { InlineKeyboardMarkup, Message } from 'grammy/types';
import { clip, DAY, type Button, type Clock, type Database } from '../../habitat/internal.ts';
import type { Address } from './address.ts';

export interface MessageId {
  chat_id: number;
  message_id: number;
}

interface Purpose {
  card?: string;
  onReply?: string;
  isPreview?: boolean;
}

export const KEPT_FOR_MS = 90 * DAY;

const LONGEST_CALLBACK_BYTES = 64;
const LONGEST_LABEL = 64;
const MOST_IN_A_ROW = 8;
const MOST_BUTTONS = 100;
const THIS_MESSAGE = 'bot_id = ? AND chat_id = ? AND message_id = ?';

/** Undefined when the server took a message and did not say what it became. */
export function idOf(sent: Partial<Message> | null, { chat_id }: Address): MessageId | undefined {
  return sent?.message_id === undefined ? undefined : { chat_id, message_id: sent.message_id };
}

export class Records {
  readonly #database: Database;
  readonly #clock: Clock;
  /** Each bot numbers its messages from 1, so another token's rows would name the wrong ones. */
  readonly #botId: number;

  constructor(database: Database, clock: Clock, botId: number) {
    this.#database = database;
    this.#clock = clock;
    this.#botId = botId;
  }

  /** Saving a message again makes it the newest copy of its card. */
  save(message: MessageId, { card, onReply, isPreview = false }: Purpose): void {
    // After a change of server, an old row may bear the new message's id.
    if (!card && !onReply && !isPreview) return this.forget(message);
    this.#database.run(
      `INSERT OR REPLACE INTO telegram_messages
       (bot_id, chat_id, message_id, card, on_reply, is_preview, used_at)
       VALUES (?, ?, ?, ?, ?, ?, ?)`,
      ...this.#keyOf(message),
      card ?? null,
      onReply ?? null,
      Number(isPreview),
      this.#clock.now(),
    );
  }

  purposeOf(message: MessageId): Purpose {
    const row = this.#database.get<{ card: string | null; on_reply: string | null }>(
      `SELECT card, on_reply FROM telegram_messages WHERE ${THIS_MESSAGE}`,
      ...this.#keyOf(message),
    );
    return { card: row?.card ?? undefined, onReply: row?.on_reply ?? undefined };
  }

  forget(message: MessageId): void {
    const sql = `DELETE FROM telegram_messages WHERE ${THIS_MESSAGE}`;
    this.#database.run(sql, ...this.#keyOf(message));
  }

  /** The message that shows a card in a chat. Of several, it is the one sent or tapped last. */
  findCard(card: string, { chat_id }: Address): MessageId | undefined {
    return this.#database.get<MessageId>(
      `SELECT chat_id, message_id FROM telegram_messages WHERE card = ? AND bot_id = ?
       AND chat_id = ? ORDER BY rowid DESC LIMIT 1`,
      card,
      this.#botId,
      chat_id,
    );
  }

  /** The messages that showed a card before the one that does now. */
  olderCopies(card: string, { chat_id }: Address): MessageId[] {
    return this.#database.all<MessageId>(
      `SELECT chat_id, message_id FROM telegram_messages WHERE card = ? AND bot_id = ?
       AND chat_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET 1`,
      card,
      this.#botId,
      chat_id,
    );
  }

  /** The message that Jeeves pinned for a card. Someone may have unpinned it since. */
  pinned(card: string, address: Address): MessageId | undefined {
    return this.#database.setting<MessageId>(this.#pinName(card, address));
  }

  savePinned(card: string, address: Address, message: MessageId | undefined): void {
    this.#database.saveSetting(this.#pinName(card, address), message);
  }

  /** The chats that hold a message which still matters. */
  chats(): number[] {
    const sql = 'SELECT DISTINCT chat_id AS id FROM telegram_messages WHERE bot_id = ?';
    return this.#database.all<{ id: number }>(sql, this.#botId).map(({ id }) => id);
  }

  previews(): MessageId[] {
    const sql = 'SELECT chat_id, message_id FROM telegram_messages WHERE is_preview AND bot_id = ?';
    return this.#database.all<MessageId>(sql, this.#botId);
  }

  /** Lays buttons out within Telegram's limits, and stores the commands that do not fit in theirs. */
  keyboardFor(rows: Button[][] = []): InlineKeyboardMarkup | undefined {
    const keyboard: InlineKeyboardMarkup['inline_keyboard'] = [];
    let room = MOST_BUTTONS;
    for (const row of rows) {
      const keys = row.slice(0, room).map(({ label, command }) => ({
        text: clip(label.toWellFormed().trim() || command, LONGEST_LABEL),
        callback_data: this.#dataFor(command),
      }));
      room -= keys.length;
      while (keys.length > 0) keyboard.push(keys.splice(0, MOST_IN_A_ROW));
    }
    return keyboard.length > 0 ? { inline_keyboard: keyboard } : undefined;
  }

  /** The command behind a tap. Undefined when the button has expired. */
  commandFor(data: string): string | undefined {
    if (data.startsWith('/')) return data;
    const sql = 'SELECT command FROM telegram_buttons WHERE id = ?';
    return this.#database.get<{ command: string }>(sql, data)?.command;
  }

  prune(): void {
    const oldest = this.#clock.now() - KEPT_FOR_MS;
    this.#database.transaction(() => {
      this.#database.run('DELETE FROM telegram_messages WHERE used_at < ?', oldest);
      this.#database.run('DELETE FROM telegram_buttons WHERE used_at < ?', oldest);
    });
  }

  #dataFor(command: string): string {
    const fits = Buffer.byteLength(command) <= LONGEST_CALLBACK_BYTES;
    if (fits && command.startsWith('/') && command.isWellFormed()) return command;

    const id = `#${hash('sha256', command, 'base64url').slice(0, 22)}`;
    const sql = 'INSERT OR REPLACE INTO telegram_buttons (id, command, used_at) VALUES (?, ?, ?)';
    this.#database.run(sql, id, command, this.#clock.now());
    return id;
  }

  #pinName(card: string, { chat_id }: Address): string {
    return `telegram-pin:${this.#botId}:${chat_id}:${card}`;
  }

  #keyOf({ chat_id, message_id }: MessageId): number[] {
    return [this.#botId, chat_id, message_id];
  }
}
