import { randomUUID } from 'node:crypto';
import type { SQLInputValue } from 'node:sqlite';
import { DAY, type Clock } from '../base/clock.ts';
import type { Database } from './database.ts';

/** Who sent something. A channel lets only allowed people this far. */
export interface Sender {
  id: string;
  /** Shown to the model in a group, where several people speak. */
  name?: string;
  isOwner: boolean;
  /** Whether others can read the conversation. */
  inGroup?: boolean;
}

export interface NewInboxItem {
  /** A second item with the same key is dropped. */
  key?: string;
  channel: string;
  conversation: string;
  /** Items of one lane run in order. */
  lane: string;
  /** Quick work runs however many turns are under way. Background work shows no progress. */
  priority: 'quick' | 'normal' | 'background';
  kind: string;
  payload: unknown;
  sender: Sender;
  holdMs?: number;
}

export interface InboxItem extends Omit<NewInboxItem, 'key' | 'holdMs'> {
  id: number;
  turnId: string;
  state: 'waiting' | 'running' | 'joined' | 'parked' | 'done';
  /** The project that it is for, once that is settled. Before its first run, '' stands for none. */
  project: string | null;
  runs: number;
  /** How often the process died while it ran. A call that finishes takes this back to 1. */
  crashes: number;
  /** Those crashes for which no other work was as much to blame. */
  strikes: number;
  /** Whether a call has been made for it, which may have had an effect. */
  actedOn: boolean;
  stopped: boolean;
  receivedAt: number;
  readyAt: number;
}

export interface LaneHead extends Pick<
  InboxItem,
  'id' | 'conversation' | 'lane' | 'priority' | 'receivedAt' | 'readyAt'
> {
  /** Its crashes, or 0 when all that is left is to drop it. */
  risk: number;
}

/** Why a job will not run again. It is `unknown` when the inbox has forgotten it, or never had it. */
export type Fate = 'finished' | 'stopped' | 'set-aside' | 'unknown';

/** An item that has seen this many crashes may be their cause, so no two such items run together. */
export const SUSPECT_CRASHES = 2;
/** Past this many, every crash is a strike, or two causes would excuse each other for ever. */
const MOST_DOUBTFUL_CRASHES = 7;
/** An item with this many strikes is set aside. */
export const MOST_STRIKES = 3;

/** Whether an item still waits for more to come. One from the future shows that the date was set back. */
export function isHeld(item: Pick<InboxItem, 'receivedAt' | 'readyAt'>, now: number): boolean {
  return item.receivedAt <= now && now < item.readyAt;
}

/** The turn id of the job that a turn or a call belongs to, with which its own id begins. */
export function jobOf(id: string): string {
  return id.slice(0, UUID_LENGTH);
}

const UUID_LENGTH = 36;

/** Longer than Telegram keeps an update, so that a redelivery still finds its key. */
const KEEP_MS = 3 * DAY;
const KEEP_FOR_TERMINAL_MS = 30 * DAY;

const OPEN = "state IN ('waiting', 'running')";
const END_OF_LANE = `(SELECT coalesce(max(position), 0) + 1 FROM inbox WHERE lane = ? AND ${OPEN})`;
const SELECT = `SELECT id, turn_id AS turnId, channel, conversation, lane, priority, kind, payload,
  sender, state, project, runs, crashes, strikes, acted_on AS actedOn, stopped,
  received_at AS receivedAt, ready_at AS readyAt FROM inbox`;

/**
 * Work that has been accepted. An item waits, runs, and is done. On the way it may be parked until
 * an approval comes, or join another item's turn and be done when that one is.
 */
export class Inbox {
  readonly #database: Database;
  readonly #clock: Clock;

  constructor(database: Database, clock: Clock) {
    this.#database = database;
    this.#clock = clock;
  }

  /** Returns the new item's id, or undefined when its key has been seen. */
  add(item: NewInboxItem): number | undefined {
    const now = this.#clock.now();
    const readyAt = now + (item.holdMs ?? 0);
    const { changes, id } = this.#database.run(
      `INSERT OR IGNORE INTO inbox (key, turn_id, channel, conversation, lane, position, priority,
         kind, payload, sender, state, received_at, ready_at)
       VALUES (?, ?, ?, ?, ?, ${END_OF_LANE}, ?, ?, ?, ?, 'waiting', ?, ?)`,
      item.key ?? null,
      randomUUID(),
      item.channel,
      item.conversation,
      item.lane,
      item.lane,
      item.priority,
      item.kind,
      JSON.stringify(item.payload ?? null),
      JSON.stringify(item.sender),
      now,
      readyAt,
    );
    if (changes === 0) return undefined;

    // What was held back for more to come now waits exactly as long as this does.
    this.#database.run(
      `UPDATE inbox SET ready_at = ? WHERE lane = ? AND ${OPEN} AND ready_at > ?`,
      readyAt,
      item.lane,
      now,
    );
    return id;
  }

  has(key: string): boolean {
    return this.#database.get('SELECT 1 FROM inbox WHERE key = ?', key) !== undefined;
  }

  /** Whether a person sent it and waits for its answer, as nobody does for background work. */
  isAwaited(id: number): boolean {
    const sql = "SELECT 1 FROM inbox WHERE id = ? AND priority != 'background'";
    return this.#database.get(sql, id) !== undefined;
  }

  get(id: number): InboxItem | undefined {
    return this.#select('id = ?', id)[0];
  }

  ofTurn(turnId: string): InboxItem | undefined {
    return this.#select('turn_id = ?', turnId)[0];
  }

  /** Undefined while the job may still run. */
  fateOf(turnId: string): Fate | undefined {
    const item = this.ofTurn(jobOf(turnId));
    if (!item) return 'unknown';
    if (item.strikes >= MOST_STRIKES) return 'set-aside';
    if (item.stopped) return 'stopped';
    return item.state === 'done' ? 'finished' : undefined;
  }

  /** The first open item of each of a channel's lanes, the oldest first. */
  heads(channel: string): LaneHead[] {
    return this.#database.all<LaneHead>(
      `SELECT id, conversation, lane, priority, received_at AS receivedAt, ready_at AS readyAt,
         min(position), iif(stopped OR strikes >= ${MOST_STRIKES}, 0, crashes) AS risk FROM inbox
       INDEXED BY inbox_open WHERE ${OPEN} AND channel = ? GROUP BY lane ORDER BY id`,
      channel,
    );
  }

  /** What runs or waits in a lane, in order. */
  inLane(lane: string): InboxItem[] {
    return this.#select(`lane = ? AND ${OPEN} ORDER BY position`, lane);
  }

  /** All that is not done, in one conversation or in all of them. */
  unfinished(conversation?: string): InboxItem[] {
    const items = this.#select(
      "state != 'done' AND coalesce(conversation = ?, 1)",
      conversation ?? null,
    );
    return items.sort((a, b) => a.id - b.id);
  }

  countUnfinished(conversation: string): number {
    const sql = "SELECT count(*) AS count FROM inbox WHERE state != 'done' AND conversation = ?";
    return this.#database.get<{ count: number }>(sql, conversation)?.count ?? 0;
  }

  start(id: number, boundProject: string | undefined): void {
    this.#database.run(
      `UPDATE inbox SET state = 'running', project = iif(runs = 0, ?, project), runs = runs + 1
       WHERE id = ?`,
      boundProject ?? null,
      id,
    );
  }

  setProject(turnId: string, projectId: string): void {
    this.#database.run('UPDATE inbox SET project = ? WHERE turn_id = ?', projectId, turnId);
  }

  /** Keeps the work that has waited since before a turn with the project that it was sent to. */
  settleProject(conversation: string, turnId: string, projectId: string | undefined): void {
    this.#database.run(
      `UPDATE inbox SET project = ? WHERE state != 'done' AND conversation = ? AND runs = 0
         AND project IS NULL AND id < (SELECT id FROM inbox WHERE turn_id = ?)`,
      projectId ?? '',
      conversation,
      turnId,
    );
  }

  /** Notes which of its channel's messages an item came from, so that an edit can find it. */
  setSource(id: number, source: { message: string }): void {
    const sql = "UPDATE inbox SET payload = json_set(payload, '$.source', json(?)) WHERE id = ?";
    this.#database.run(sql, JSON.stringify(source), id);
  }

  /** The newest item that came from a message. */
  fromMessage(message: string): InboxItem | undefined {
    return this.#select("payload ->> '$.source.message' = ? ORDER BY id DESC LIMIT 1", message)[0];
  }

  /** Drops an item that has not begun. Its successor, if it is in the same lane, takes its place. */
  replace(id: number, successorId: number | undefined): void {
    this.#database.run(
      `UPDATE inbox SET position = old.position, project = old.project
       FROM (SELECT lane, position, project FROM inbox WHERE id = ?) AS old
       WHERE inbox.id = ? AND inbox.lane = old.lane`,
      id,
      successorId ?? null,
    );
    this.withdraw(id);
  }

  /** Ends an item with no answer, along with all that has joined it. */
  withdraw(id: number): void {
    this.markStopped(id);
    this.finish(id);
  }

  /** Puts copies of a turn's messages at the head of its lane, as suspects with one try each. */
  retryEachAlone(host: InboxItem, items: InboxItem[]): void {
    for (const { id } of items.toReversed()) {
      this.#database.run(
        `INSERT INTO inbox (turn_id, channel, conversation, lane, position, priority, kind, payload,
           sender, state, project, crashes, strikes, received_at, ready_at)
         SELECT ?1, channel, conversation, lane,
           (SELECT coalesce(min(position), 1) - 1 FROM inbox WHERE lane = ?2 AND ${OPEN}),
           priority, kind, payload, sender, 'waiting', ?3, ${SUSPECT_CRASHES}, ${MOST_STRIKES - 1},
           received_at, 0 FROM inbox WHERE id = ?4`,
        randomUUID(),
        host.lane,
        host.project ?? '',
        id,
      );
    }
  }

  join(id: number, hostId: number): void {
    this.#database.run("UPDATE inbox SET state = 'joined', joined_to = ? WHERE id = ?", hostId, id);
  }

  joinedTo(hostId: number): InboxItem[] {
    return this.#select('joined_to = ? ORDER BY id', hostId);
  }

  park(id: number): void {
    const sql = "UPDATE inbox SET state = 'parked', crashes = 0, strikes = 0 WHERE id = ?";
    this.#database.run(sql, id);
  }

  /** Sends a parked item to the end of its lane. */
  unpark({ id, lane }: InboxItem): void {
    this.#database.run(
      `UPDATE inbox SET state = 'waiting', position = ${END_OF_LANE} WHERE id = ? AND state = 'parked'`,
      lane,
      id,
    );
  }

  /** Hands a running item back at a clean shutdown, so that it does not count as a crash. */
  release(id: number): void {
    this.#database.run("UPDATE inbox SET state = 'waiting' WHERE id = ? AND state = 'running'", id);
  }

  /** Hands a conversation's unfinished work to another, behind whatever waits there. */
  move(from: string, to: string): void {
    const end = this.#database.get<{ at: number }>(`SELECT ${END_OF_LANE} AS at`, to)?.at ?? 0;
    this.#database.run(
      `UPDATE inbox SET conversation = ?2, lane = iif(lane = ?1, ?2, lane),
         position = position + iif(lane = ?1, ?3, 0)
       WHERE state != 'done' AND conversation = ?1`,
      from,
      to,
      end,
    );
  }

  markStopped(id: number): void {
    this.#database.run('UPDATE inbox SET stopped = 1, ready_at = 0 WHERE id = ?', id);
  }

  stoppedWhileRunning(): number[] {
    // The first condition looks needless, but lets SQLite use the index of unfinished items.
    return this.#select("state != 'done' AND state = 'running' AND stopped").map(({ id }) => id);
  }

  finish(id: number): void {
    this.#database.run("UPDATE inbox SET state = 'done' WHERE id = ? OR joined_to = ?", id, id);
  }

  /**
   * Whatever still runs in a channel that is only now being opened died with the last process. That
   * is a strike for an item that ran alone or as a suspect, once no other lane has a suspect left.
   */
  recover(channel: string): void {
    const running = "state != 'done' AND state = 'running' AND channel = ?";
    const suspects = this.heads(channel).filter(({ risk }) => risk >= SUSPECT_CRASHES).length;
    const ranAlone = this.#select(running, channel).length === 1;
    this.#database.run(
      `UPDATE inbox SET state = 'waiting', crashes = crashes + 1,
         strikes = strikes + (crashes >= ${MOST_DOUBTFUL_CRASHES} OR iif(crashes >= ${SUSPECT_CRASHES}, ?, ?))
       WHERE ${running}`,
      Number(suspects === 1),
      Number(suspects === 0 && ranAlone),
      channel,
    );
  }

  /** Deletes old finished items, and what a terminal left behind and never came back for. */
  prune(now: number): void {
    this.#database.run(
      `DELETE FROM inbox WHERE (state = 'done' AND received_at < ?)
        OR (channel != 'telegram' AND received_at < ?)`,
      now - KEEP_MS,
      now - KEEP_FOR_TERMINAL_MS,
    );
  }

  #select(condition: string, ...values: SQLInputValue[]): InboxItem[] {
    type Row = Omit<InboxItem, 'sender'> & { payload: string; sender: string };
    return this.#database.all<Row>(`${SELECT} WHERE ${condition}`, ...values).map((row) => ({
      ...row,
      payload: JSON.parse(row.payload) as unknown,
      sender: JSON.parse(row.sender) as Sender,
      stopped: Boolean(row.stopped),
      actedOn: Boolean(row.actedOn),
    }));
  }
}
