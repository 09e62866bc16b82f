// A backup or a restore is put together in a folder that holds every secret. That folder must not
// outlive the command, however the command ends.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { BACKUP_PREFIX, makePrivateFolder, tryLock } from '../../../habitat/internal.ts';

const PREFIX = `${BACKUP_PREFIX}unfinished-`;
const LOCK = 'lock';

/** Its input closes when this process ends, even by SIGKILL. */
const CLEANER = `trap '' HUP INT TERM; read -r _; command -p rm -rf -- "$0"`;

/** Does the work in a private folder under `parent`, and then deletes that folder. */
export async function withStaging<T>(
  parent: string,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  removeAbandoned(parent);

  const staging = join(parent, PREFIX + randomBytes(6).toString('hex'));
  const cleaner = spawn('/bin/sh', ['-c', CLEANER, staging], {
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  await once(cleaner, 'spawn');

  let release;
  try {
    release = tryLock(join(staging, LOCK));
    const folder = join(staging, 'files');
    makePrivateFolder(folder);
    return await work(folder);
  } finally {
    release?.();
    cleaner.stdin.end();
    if (cleaner.exitCode === null && !cleaner.signalCode) await once(cleaner, 'exit');
    fs.rmSync(staging, { recursive: true, force: true });
  }
}

/** A power cut ends the cleaner too. A folder that is still in use has its lock held. */
function removeAbandoned(parent: string): void {
  for (const name of fs.readdirSync(parent).filter((one) => one.startsWith(PREFIX))) {
    const staging = join(parent, name);
    const isOurs = fs.lstatSync(staging, { throwIfNoEntry: false })?.uid === process.getuid?.();
    const release = isOurs && tryLock(join(staging, LOCK));
    if (!release) continue;
    release();
    fs.rmSync(staging, { recursive: true, force: true });
  }
}
