// The copies that send_file keeps until a chat has had them.
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DAY } from '../../core/base/clock.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';

const KEPT_MS = 7 * DAY;

/** Deletes the copies that were made long enough ago to have been delivered. */
export function pruneSentFiles(workspace: Workspace, now: number): void {
  const folder = outgoingFolder(workspace);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const path = join(folder, name);
    if (now - statSync(path).mtimeMs > KEPT_MS) rmSync(path, { recursive: true, force: true });
  }
}

export function outgoingFolder(workspace: Workspace): string {
  return join(workspace.stateDir, 'outgoing');
}
