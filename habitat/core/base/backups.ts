// A backup holds every secret, so it has to be recognised wherever it lies and whatever its name.
import { closeSync, constants as fileFlags, openSync, readSync } from 'node:fs';
import { constants as zlibFlags, gunzipSync } from 'node:zlib';

/** Starts the name of an archive that Jeeves named, and of the folder in which one is being made. */
export const BACKUP_PREFIX = 'jeeves-backup-';

/** The first file in every backup. */
export const BACKUP_MANIFEST = 'jeeves-backup.json';

const HEAD_BYTES = 1024;

/** Whether these first bytes of a file are a backup's. A tar starts with its first file's name. */
export function startsLikeBackup(head: Buffer): boolean {
  const start = head.subarray(0, HEAD_BYTES);
  try {
    const tar = gunzipSync(start, { finishFlush: zlibFlags.Z_SYNC_FLUSH });
    return tar.indexOf(`${BACKUP_MANIFEST}\0`) === 0;
  } catch {
    return start.indexOf(`${BACKUP_MANIFEST}\0`) === 0;
  }
}

/** Whether a file on this machine is a backup. One that cannot be read counts as none. */
export function isBackupFile(path: string): boolean {
  const head = Buffer.alloc(HEAD_BYTES);
  let file: number | undefined;
  try {
    file = openSync(path, fileFlags.O_RDONLY | fileFlags.O_NONBLOCK);
    // Reading at a position fails on a pipe, and so takes nothing from its real reader.
    return startsLikeBackup(head.subarray(0, readSync(file, head, 0, head.length, 0)));
  } catch {
    return false;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
