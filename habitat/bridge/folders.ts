import { spawn } from 'node:child_process';
import { existsSync, renameSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MINUTE, systemClock } from '../base/clock.ts';
import { JeevesError } from '../base/errors.ts';
import { makePrivateFolder } from '../base/files.ts';
import { shortHash } from '../base/hash.ts';
import { waitForLock } from '../base/locks.ts';
import { runProcess } from '../base/processes.ts';

/** A short name that stands for JSON-like data. */
export function keyOf(value: unknown): string {
  return shortHash(JSON.stringify(value), 16);
}

/** Does work that another process must not do at the same time. The wait is in real time. */
export async function holdingLock<T>(
  path: string,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
): Promise<T> {
  const release = await waitForLock(path, systemClock, signal);
  try {
    return await work();
  } finally {
    release();
  }
}

/** Fills a folder unless it exists. It appears whole or not at all, and its time is its last use. */
export async function buildOnce(
  folder: string,
  signal: AbortSignal | undefined,
  fill: (draft: string) => Promise<void>,
): Promise<void> {
  if (existsSync(folder)) return utimesSync(folder, new Date(), new Date());

  await holdingLock(join(dirname(folder), '.lock'), signal, async () => {
    if (existsSync(folder)) return;
    const draft = join(dirname(folder), '.draft');
    await removeFolder(draft);
    makePrivateFolder(draft);
    try {
      await fill(draft);
      renameSync(draft, folder);
    } finally {
      await removeFolder(draft);
    }
  });
}

/**
 * Returns a function that removes a folder. Should this process be killed first, a shell that waits
 * for its pipe to close does that.
 */
export function removeAtTheLatestOnExit(folder: string): () => void {
  const janitor = spawn('/bin/sh', ['-c', 'read -r _; rm -rf -- "$0"', folder], {
    env: { PATH: '/usr/bin:/bin' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // Without it, the folder is still removed in the usual way.
  janitor.on('error', () => {});

  return () => {
    rmSync(folder, { recursive: true, force: true });
    janitor.kill();
  };
}

/** Removes what a sandbox wrote, read-only folders included. Neither program follows links. */
export async function removeFolder(folder: string): Promise<void> {
  if (!existsSync(folder)) return;

  const script = 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwX -- "$0"; rm -rf -- "$0"; }';
  const options = { env: { PATH: '/usr/bin:/bin' }, timeoutMs: 10 * MINUTE };
  const { exitCode, stderr } = await runProcess('/bin/sh', ['-c', script, folder], options);
  if (exitCode !== 0) {
    const message = `Could not remove ${folder} (${stderr.split('\n')[0]}). Remove it by hand.`;
    throw new JeevesError('STORAGE_FAILED', message);
  }
}
