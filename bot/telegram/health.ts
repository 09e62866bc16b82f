// Whether updates are getting through. A bot that gets none, or can store nothing, must not look
// healthy to its owner, to `jeeves doctor` or to a heartbeat monitor.
import { MINUTE, SECOND, withDeadline, type Database } from '../../habitat/internal.ts';
import type { BotContext } from './context.ts';

export interface Health {
  mode: 'polling' | 'webhook';
  /** When updates were last seen to get through. */
  lastOkAt?: number;
  /** The cause and the remedy, while they do not. */
  problem?: string;
  /** The same, while Jeeves's own disk or database fails. */
  storageFault?: string;
}

export const HEALTH_SETTING = 'telegram.health';
const REPORT_EVERY_MS = MINUTE;
const HEARTBEAT_TIMEOUT_MS = 10 * SECOND;

export function readHealth(database: Database): Health | undefined {
  return database.setting<Health>(HEALTH_SETTING);
}

export class HealthMonitor {
  readonly #context: BotContext;
  readonly #health: Health;
  #reportedAt = -Infinity;
  #heartbeatFails = false;

  constructor(context: BotContext, mode: Health['mode']) {
    this.#context = context;
    this.#health = { mode, lastOkAt: readHealth(context.database)?.lastOkAt };
  }

  ok(): void {
    const { clock, notify } = this.#context;
    const recovered = this.#health.problem !== undefined;
    Object.assign(this.#health, { lastOkAt: clock.now(), problem: undefined });
    if (!recovered && clock.monotonic() - this.#reportedAt < REPORT_EVERY_MS) return;

    if (recovered) notify('Messages from Telegram are getting through again.');
    this.#reportedAt = clock.monotonic();
    this.#save();
    if (!this.#health.storageFault) void this.#beat();
  }

  /** Says each problem once, however long it lasts. */
  fail(problem: string, { quietly = false } = {}): void {
    if (this.#health.problem === problem) return;
    this.#health.problem = problem;
    this.#save();
    if (!quietly) this.#context.notify(problem);
  }

  noteStorage(fault: string | undefined): void {
    if (this.#health.storageFault === fault) return;
    this.#health.storageFault = fault;
    this.#save();
    // An update that could not be stored may have brought it to light already.
    if (fault && this.#health.problem?.includes(fault)) return;
    this.#context.notify(fault ?? 'The disk and the database work again.');
  }

  #save(): void {
    try {
      this.#context.database.saveSetting(HEALTH_SETTING, this.#health);
    } catch (error) {
      // The last success on disk then grows old, so `jeeves doctor` still reports a fault.
      this.#context.logger.warn('Could not record the health of the Telegram bot', { error });
    }
  }

  async #beat(): Promise<void> {
    const { workspace, clock, fetch, logger, stopping } = this.#context;
    try {
      const url = workspace.config.current().heartbeatUrl;
      if (!url) return;

      const limit = { clock, ms: HEARTBEAT_TIMEOUT_MS, signal: stopping };
      const response = await withDeadline(limit, (signal) => fetch(url, { signal }));
      await response.body?.cancel();
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      this.#heartbeatFails = false;
    } catch (error) {
      if (!this.#heartbeatFails) logger.warn('The heartbeat did not get through', { error });
      this.#heartbeatFails = true;
    }
  }
}
