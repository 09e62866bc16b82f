import { globSync, rmSync, statSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { DAY, SECOND, systemClock } from '../core/base/clock.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { sandboxesFolder } from './context.ts';
import { removeFolder } from './folders.ts';

const KEEP_LOGS_MS = 14 * DAY;
const KEEP_IMAGES_MS = 7 * DAY;
/** Only a crash leaves a throwaway sandbox behind. */
const KEEP_THROWAWAYS_MS = DAY;

/** Deletes only what can be made again. A working copy stays, as it may hold someone's work. */
export async function pruneSandboxes(workspace: Workspace, now: number): Promise<void> {
  const root = sandboxesFolder(workspace);
  const olderThan = (age: number) => (item: Found) => now - item.usedAt > age;

  const logs = newestFirst(workspace.sessionsDir, 'logs/bridge-*.log');
  for (const { path } of logs.filter(olderThan(KEEP_LOGS_MS))) rmSync(path, { force: true });

  const unused = newestFirst(root, '*/copies/fresh-*').filter(olderThan(KEEP_THROWAWAYS_MS));
  // A sandbox's /tmp goes when it stops, unless the machine went down first. The times of files are
  // real ones, whichever clock gave `now`.
  const bootedAt = systemClock.now() - uptime() * SECOND;
  unused.push(...newestFirst(root, '{*,.*}/tmp/*').filter(({ usedAt }) => usedAt < bootedAt));
  for (const { path: kind } of newestFirst(root, '*/{images,apt}')) {
    // The newest is the one that the project's sandbox would start from.
    unused.push(...newestFirst(kind, '*').slice(1).filter(olderThan(KEEP_IMAGES_MS)));
  }
  for (const { path } of unused) await removeFolder(path);
}

interface Found {
  path: string;
  usedAt: number;
}

function newestFirst(folder: string, pattern: string): Found[] {
  return globSync(pattern, { cwd: folder })
    .map((name) => join(folder, name))
    .map((path) => ({ path, usedAt: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.usedAt - a.usedAt);
}
