import { join } from 'node:path';
import { isInside, realPathOf } from '../../core/base/paths.ts';
import type { StandingApprovals } from '../../core/agent/standing-approvals.ts';

/** The folders beyond the work dir that the owner has let a model register or clone from. */
export class ApprovedPaths {
  readonly #workDir: string;
  readonly #approvals: StandingApprovals | undefined;

  /** Without a database, no approval is remembered. */
  constructor(workDir: string, approvals?: StandingApprovals) {
    this.#workDir = workDir;
    this.#approvals = approvals;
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
    if (real) this.#approvals?.add('folder', real);
  }

  #all(): string[] {
    return this.#approvals?.subjects('folder') ?? [];
  }
}
