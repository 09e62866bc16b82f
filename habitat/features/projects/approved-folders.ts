// The folders beyond the work dir that the owner has let a model register or clone from.
import { join } from 'node:path';
import { isInside, realPathOf } from '../../core/base/paths.ts';
import type { RunnerServices } from './services.ts';

type Context = Pick<RunnerServices, 'workspace' | 'standingApprovals'>;

/** The real path to ask the owner about, unless it is free or was approved before. */
export function folderToApprove(context: Context, path: string): string | undefined {
  const real = realPathOf(path);
  const workDir = realPathOf(context.workspace.workDir);

  // notes/ needs approval, because a model writes there freely and could word a sub-agent's prompt.
  const isFree =
    real !== workDir && isInside(workDir, real) && !isInside(join(workDir, 'notes'), real);
  return isFree || context.standingApprovals?.subjects('folder').includes(real) ? undefined : real;
}

export function rememberFolder(context: Context, path: string): void {
  const real = folderToApprove(context, path);
  if (real) context.standingApprovals?.add('folder', real);
}
