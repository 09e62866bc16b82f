import { readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DAY, MINUTE, SECOND } from '../base/clock.ts';
import { tryLock, type Release } from '../base/locks.ts';
import { Repeater } from '../base/repeater.ts';
import type { ConversationsContext } from './context.ts';
import type { Feature } from './feature.ts';

const RETRY_MS = 5 * SECOND;
const FIRST_PRUNING_MS = 10 * MINUTE;

/** Work that nobody has asked for. One process on a work dir does it, and another takes over. */
export class Background {
  readonly #context: ConversationsContext;
  readonly #stores: Pick<Feature, 'prune'>[];
  readonly #repeater: Repeater;
  #release: Release | undefined;

  /** `stores` are the core's own, which are pruned along with the features. */
  constructor(context: ConversationsContext, stores: Pick<Feature, 'prune'>[]) {
    this.#context = context;
    this.#stores = stores;
    const round = (): number => (this.#release ? this.#prune() : this.#takeOver());
    this.#repeater = new Repeater(context, 'Background work', round, RETRY_MS);
  }

  start(): void {
    if (!this.#release) this.#repeater.start(this.#takeOver());
  }

  async stop(): Promise<void> {
    const parts = [this.#repeater, ...this.#context.features()];
    await Promise.allSettled(parts.map(async (part) => part.stop?.()));
    this.#release?.();
  }

  /** Starts the features, unless another process has. Returns the time until the next round. */
  #takeOver(): number {
    this.#release = tryLock(this.#context.workspace.lockPath('background'));
    if (!this.#release) return RETRY_MS;

    for (const feature of this.#context.features()) this.#attempt('start', () => feature.start?.());
    return FIRST_PRUNING_MS;
  }

  #prune(): number {
    const { clock, workspace } = this.#context;
    for (const part of [...this.#stores, ...this.#context.features()]) {
      this.#attempt('prune', () => part.prune?.(clock.now()));
    }
    const locks = dirname(workspace.lockPath('background'));
    this.#attempt('prune', () => removeIdleTerminalLocks(locks));
    return DAY;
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
