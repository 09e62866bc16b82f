import { DAY, type Clock } from '../base/clock.ts';
import type { Reply } from '../base/reply.ts';
import type { Database } from './database.ts';

export interface OutboxItem {
  id: number;
  conversation: string;
  reply: Reply;
  /** A long reply goes out in parts, and goes on from here after a restart. */
  partsSent: number;
  /** The next part was handed over, and nobody knows whether it arrived. */
  inFlight: boolean;
  /** The inbox item that this answers, if any. */
  inboxId: number | undefined;
}

export interface NewOutboxItem {
  channel: string;
  conversation: string;
  reply: Reply;
  /** A second reply with the same key is dropped. */
  key?: string;
  inboxId?: number;
}

interface Row {
  id: number;
  reply: string;
  parts_sent: number;
  in_flight: number;
  inbox_id: number | null;
}

const KEEP_MS = 7 * DAY;
const KEEP_FOR_TERMINAL_MS = 30 * DAY;

/** What is to be said. A reply is stored here before it is sent, and stays until it has been. */
export class Outbox {
  readonly #database: Database;
  readonly #clock: Clock;

  constructor(database: Database, clock: Clock) {
    this.#database = database;
    this.#clock = clock;
  }

  add({ channel, conversation, reply, key, inboxId }: NewOutboxItem): void {
    this.#database.run(
      `INSERT OR IGNORE INTO outbox (key, channel, conversation, inbox_id, reply, state, created_at)
       VALUES (?, ?, ?, ?, ?, 'waiting', ?)`,
      key ?? null,
      channel,
      conversation,
      inboxId ?? null,
      JSON.stringify(reply),
      this.#clock.now(),
    );
  }

  has(key: string): boolean {
    return this.conversationOf(key) !== undefined;
  }

  /** Where the reply with this key went. */
  conversationOf(key: string): string | undefined {
    const sql = 'SELECT conversation FROM outbox WHERE key = ?';
    return this.#database.get<{ conversation: string }>(sql, key)?.conversation;
  }

  conversationsWaiting(channel: string): string[] {
    const sql = "SELECT DISTINCT conversation FROM outbox WHERE channel = ? AND state = 'waiting'";
    return this.#database
      .all<{ conversation: string }>(sql, channel)
      .map((row) => row.conversation);
  }

  /** The oldest reply that a conversation has not been sent yet. */
  next(conversation: string): OutboxItem | undefined {
    return this.waiting(conversation, 1)[0];
  }

  /** The replies that a conversation has not been sent yet, the oldest first. */
  waiting(conversation: string, limit = -1): OutboxItem[] {
    const rows = this.#database.all<Row>(
      "SELECT * FROM outbox WHERE conversation = ? AND state = 'waiting' ORDER BY id LIMIT ?",
      conversation,
      limit,
    );
    return rows.map((row) => ({
      id: row.id,
      conversation,
      reply: JSON.parse(row.reply) as Reply,
      partsSent: row.parts_sent,
      inFlight: row.in_flight === 1,
      inboxId: row.inbox_id ?? undefined,
    }));
  }

  /** Gives a reply that waits the content of a newer one, and the item that that answers. */
  rewrite(id: number, reply: Reply, inboxId: number | undefined): void {
    const sql = 'UPDATE outbox SET reply = ?, inbox_id = ? WHERE id = ?';
    this.#database.run(sql, JSON.stringify(reply), inboxId ?? null, id);
  }

  /** Comes before each send. */
  markInFlight(id: number): void {
    this.#update(id, 'in_flight = 1');
  }

  /** The send was refused, so it certainly did not arrive. */
  markNotSent(id: number): void {
    this.#update(id, 'in_flight = 0');
  }

  markPartSent(id: number): void {
    this.#update(id, 'in_flight = 0, parts_sent = parts_sent + 1');
  }

  markSent(id: number): void {
    this.#update(id, "in_flight = 0, state = 'sent'");
  }

  /** For a reply that can never be delivered, as when the chat is gone. */
  markFailed(id: number, problem: string): void {
    this.#database.run("UPDATE outbox SET state = 'failed', problem = ? WHERE id = ?", problem, id);
  }

  move(from: string, to: string): void {
    this.#database.run(
      "UPDATE outbox SET conversation = ? WHERE conversation = ? AND state = 'waiting'",
      to,
      from,
    );
  }

  /** How many replies wait or were given up on, and since when the oldest has waited. */
  status(): { waiting: number; failed: number; oldestAt: number | undefined } {
    const row = this.#database.get<{ waiting: number; failed: number; oldestAt: number | null }>(
      `SELECT count(*) FILTER (WHERE state = 'waiting') AS waiting,
              count(*) FILTER (WHERE state = 'failed') AS failed,
              min(created_at) FILTER (WHERE state = 'waiting') AS oldestAt FROM outbox`,
    );
    return { waiting: 0, failed: 0, ...row, oldestAt: row?.oldestAt ?? undefined };
  }

  prune(now: number): void {
    this.#database.run(
      `DELETE FROM outbox WHERE (state != 'waiting' AND created_at < ?)
        OR (channel != 'telegram' AND created_at < ?)`,
      now - KEEP_MS,
      now - KEEP_FOR_TERMINAL_MS,
    );
  }

  #update(id: number, changes: string): void {
    this.#database.run(`UPDATE outbox SET ${changes} WHERE id = ?`, id);
  }
}
