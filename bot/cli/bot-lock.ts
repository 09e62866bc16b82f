import { existsSync } from 'node:fs';
import { tryLock, type Workspace } from '../../habitat/internal.ts';

/** A running bot holds the lock of its channel, which is what keeps a second one from starting. */
export function isBotRunning(workspace: Workspace): boolean {
  const path = workspace.lockPath('channel-telegram');
  if (!existsSync(path)) return false;

  const release = tryLock(path);
  release?.();
  return !release;
}
