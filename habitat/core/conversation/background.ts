import { readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DAY, MINUTE, SECOND, type Clock } from '../base/clock.ts';
import { tryLock, type Release } from '../base/locks.ts';
import type { Logger } from '../base/logger.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Feature } from './feature.ts';

export interface BackgroundContext {
  clock: Clock;
  logger: Logger;
  workspace: Workspace;
  features(): Feature[];
  /** The core's own stores, which are pruned along with the features. */
  stores: { prune(now: number): void }[];
}

const RETRY_MS = 5 * SECOND;
const FIRST_PRUNING_MS = 10 * MINUTE;

/** Work that nobody has asked for. One process on a work dir does it, and another takes over. */
export class Background {
  readonly #context: BackgroundContext;
  #release: Release | undefined;
  #cancelTimer = (): void => {};

  constructor(context: BackgroundContext) {
    this.#context = context;
  }

  start(): void {
    const { clock, workspace } = this.#context;
    if (this.#release) return;

    this.#cancelTimer();
    this.#release = tryLock(workspace.lockPath('background'));
    if (!this.#release) {
      this.#cancelTimer = clock.after(RETRY_MS, () => this.#attempt('start', () => this.start()));
      return;
    }

    for (const feature of this.#context.features()) this.#attempt('start', () => feature.start?.());
    this.#pruneIn(FIRST_PRUNING_MS);
  }

  async stop(): Promise<void> {
    this.#cancelTimer();
    await Promise.allSettled(this.#context.features().map(async (feature) => feature.stop?.()));
    this.#release?.();
  }

  #pruneIn(ms: number): void {
    const { clock, stores, workspace } = this.#context;

    this.#cancelTimer = clock.after(ms, () => {
      for (const part of [...stores, ...this.#context.features()]) {
        this.#attempt('prune', () => part.prune?.(clock.now()));
      }
      this.#attempt('prune', () =>
        removeIdleTerminalLocks(dirname(workspace.lockPath('background'))),
      );
      this.#pruneIn(DAY);
    });
  }

  #attempt(what: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#context.logger.error(`Could not ${what} in the background`, { error });
    }
  }
}

/** Each `jeeves ask` leaves an empty lock file, under a name that will not come again. */
function removeIdleTerminalLocks(folder: string): void {
  for (const name of readdirSync(folder).filter((file) => /^channel-cli-\d+-/.test(file))) {
    const release = tryLock(join(folder, name));
    if (release) rmSync(join(folder, name));
    release?.();
  }
}
