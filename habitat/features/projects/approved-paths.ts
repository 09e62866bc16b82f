import { join } from 'node:path';
import { isInside, realPathOf } from '../../core/base/paths.ts';
import type { Database } from '../../core/store/database.ts';

const SETTING = 'approved-paths';

/** The folders beyond the work dir that the owner has let a model register or clone from. */
export class ApprovedPaths {
  readonly #workDir: string;
  readonly #database: Database | undefined;

  /** Without a database, no approval is remembered. */
  constructor(workDir: string, database?: Database) {
    this.#workDir = workDir;
    this.#database = database;
  }

  /** The real path to ask the owner about, unless it is free or was approved before. */
  toApprove(path: string): string | undefined {
    const real = realPathOf(path);
    const workDir = realPathOf(this.#workDir);

    // A model writes notes freely, and a project's files feed its sub-agent's prompt.
    const isFree =
      real !== workDir && isInside(workDir, real) && !isInside(join(workDir, 'notes'), real);
    return isFree || this.#all().includes(real) ? undefined : real;
  }

  remember(path: string): void {
    const real = this.toApprove(path);
    const database = this.#database;
    if (real) database?.transaction(() => database.saveSetting(SETTING, [...this.#all(), real]));
  }

  #all(): string[] {
    return this.#database?.setting<string[]>(SETTING) ?? [];
  }
}
