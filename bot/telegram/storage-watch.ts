// Jeeves's own disk and database. Every alert passes through them, so when they fail the owner is
// told directly: once for each fault, and again when all is well.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  codeOf,
  explainStorageError,
  makePrivateFolder,
  messageOf,
  MINUTE,
  PRIVATE_FILE,
  Repeater,
  SECOND,
} from '../../habitat/internal.ts';
import { listedUsers } from './access.ts';
import { BotApi } from './api.ts';
import type { BotContext, BotServices } from './context.ts';
import { isFinal } from './errors.ts';
import { readHealth, type HealthMonitor } from './health.ts';
import { OwnerNote } from './owner-note.ts';

const FIRST_ROUND_MS = 2 * SECOND;
const ROUND_MS = 20 * SECOND;
/** A disk that hovers around full is one fault, and not one in each round. */
const WELL_AFTER_MS = MINUTE;
const EVERY_PAGE_MS = 5 * MINUTE;
/** Reading every page holds up the bot, so a large database is read less often. */
const REST_PER_READING = 1000;
const TRIAL_FILE = new Uint8Array(64 * 1024);

const WELL_AGAIN = '🟢 I can store things again, and am back on watch.';
const STARTED_AFRESH =
  '⚠️ My database was gone, so I have started with an empty one. Schedules, incidents and fixes ' +
  'are lost, unless you stop me and restore a backup.';
const PAIR_AGAIN = 'You get no alerts until you open the pairing link that I print when I start.';

export class StorageWatch {
  readonly #context: BotContext;
  readonly #health: HealthMonitor;
  readonly #note: OwnerNote;
  readonly #rounds: Repeater;
  /** The faults that the owner has heard of since all was last well. */
  readonly #told = new Set<string>();
  #owner: number | undefined;
  #owesWordOfLoss: boolean;
  #failedAt = -Infinity;
  #everyPageAt = -Infinity;

  constructor(context: BotContext, health: HealthMonitor) {
    this.#context = context;
    this.#health = health;
    this.#note = new OwnerNote(context.workspace);
    this.#owner = context.access.owner() ?? this.#note.owner();
    this.#owesWordOfLoss = this.#note.owner() !== undefined && !readHealth(context.database);
    this.#rounds = new Repeater(context, 'Checking the disk', () => this.#round(), ROUND_MS);
  }

  start(): void {
    this.#rounds.start(FIRST_ROUND_MS);
  }

  stop(): Promise<void> {
    return this.#rounds.stop();
  }

  async #round(): Promise<number> {
    const now = this.#context.clock.monotonic();
    const fault = this.#findFault();
    if (fault) {
      this.#failedAt = now;
      await this.#onFault(fault);
    } else if (now - this.#failedAt >= WELL_AFTER_MS) await this.#onWell();
    return ROUND_MS;
  }

  #findFault(): string | undefined {
    const { access, clock, database, workspace } = this.#context;
    const startedAt = clock.monotonic();
    const everyPage = startedAt >= this.#everyPageAt;
    try {
      database.check({ everyPage });
      const restMs = (clock.monotonic() - startedAt) * REST_PER_READING;
      if (everyPage) this.#everyPageAt = startedAt + Math.max(EVERY_PAGE_MS, restMs);

      checkRoom(this.#context);
      this.#owner = access.owner() ?? this.#owner;
      if (this.#owner && readHealth(database)) this.#note.save(this.#owner);
      return undefined;
    } catch (error) {
      if (codeOf(error) !== 'STORAGE_FAILED') throw error;
      return workspace.masker.text(messageOf(error));
    }
  }

  async #onFault(fault: string): Promise<void> {
    this.#health.noteStorage(fault);
    if (this.#told.has(fault)) return;

    await this.#tell(`🔴 I cannot store things, so do not count on my alerts. ${fault}`);
    this.#told.add(fault);
    this.#note.setAlarmed(true);
  }

  async #onWell(): Promise<void> {
    const { access } = this.#context;
    this.#health.noteStorage(undefined);

    if (this.#owesWordOfLoss) {
      await this.#tell(access.owner() ? STARTED_AFRESH : `${STARTED_AFRESH} ${PAIR_AGAIN}`);
    } else if (this.#told.size > 0 || this.#note.isAlarmed()) await this.#tell(WELL_AGAIN);
    else return;

    this.#owesWordOfLoss = false;
    this.#told.clear();
    this.#note.setAlarmed(false);
  }

  /** Throws while Telegram is out of reach, and the next round then tries again. */
  async #tell(text: string): Promise<void> {
    const { api, pace, stopping } = this.#context;
    if (!this.#owner) return;

    const address = { chat_id: this.#owner };
    pace.take(address, 'answer');
    try {
      await api.call('sendMessage', { ...address, text }, { signal: stopping });
    } catch (error) {
      if (!isFinal(error)) throw error;
    }
  }
}

/** A service manager starts the bot again and again, so the owner is told only the first time. */
export async function tellOfFailedStart(
  { workspace, clock, fetch }: Pick<BotServices, 'workspace' | 'clock' | 'fetch'>,
  fault: unknown,
): Promise<void> {
  const note = new OwnerNote(workspace);
  const token = workspace.env('TELEGRAM_BOT_TOKEN')?.trim();
  const chat_id = Number(listedUsers(workspace)[0] ?? note.owner());
  if (!token || !chat_id || note.isAlarmed() || !note.setAlarmed(true)) return;

  const api = new BotApi({ token, apiRoot: workspace.env('TELEGRAM_API_ROOT'), fetch, clock });
  const text = `🔴 I cannot start, so nothing is watched. ${workspace.masker.text(messageOf(fault))}`;
  await api.call('sendMessage', { chat_id, text }).catch(() => note.setAlarmed(false));
}

/** The database can have room to spare on a disk that takes no other file. */
export function checkRoom({
  workspace,
  database,
}: Pick<BotServices, 'workspace' | 'database'>): void {
  tryWriting(workspace.stateDir, database.path);
  tryWriting(workspace.sessionsDir, workspace.sessionsDir);
}

function tryWriting(folder: string, shownAs: string): void {
  const path = join(folder, '.trial');
  try {
    makePrivateFolder(folder);
    try {
      writeFileSync(path, TRIAL_FILE, { mode: PRIVATE_FILE });
    } finally {
      rmSync(path, { force: true });
    }
  } catch (error) {
    throw explainStorageError(error, shownAs);
  }
}
