import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import * as tar from 'tar';
import {
  BACKUP_MANIFEST,
  BACKUP_PREFIX,
  explainStorageError,
  formatBytes,
  isOnboarded,
  JeevesError,
  makePrivateFolder,
  PRIVATE_FILE,
} from '../../../habitat/internal.ts';
import { SESSIONS, WORK } from '../backup/archive.ts';
import { takeSnapshot } from '../backup/snapshot.ts';
import { withStaging } from '../backup/staging.ts';
import type { Cli } from '../cli.ts';
import { checkDatabase } from '../database-check.ts';

/** Prints the archive's path. */
export async function backup(cli: Cli, given?: string): Promise<void> {
  const { workspace, signal } = cli;
  if (!isOnboarded(workspace)) {
    const message = `There is nothing to back up in ${workspace.workDir}. Name another with -w.`;
    throw new JeevesError('NOT_ONBOARDED', message);
  }

  checkDatabase(workspace);

  // Beside the work dir, it is in no project and outlasts the work dir's loss.
  const wanted = given ?? `${workspace.workDir}-backups/`;
  const path = cli.path(wanted);
  if (wanted.endsWith('/')) makePrivateFolder(path);
  const created = new Date(cli.clock.now()).toISOString();
  const archive = archivePath(path, created);

  await withStaging(dirname(archive), async (staging) => {
    try {
      await takeSnapshot(workspace, staging, { created, signal });

      // Only a whole archive gets the name. The manifest goes first: a backup is known by it.
      const draft = join(staging, 'archive');
      await pipeline(
        tar.create({ cwd: staging, gzip: true, strict: true }, [BACKUP_MANIFEST, WORK, SESSIONS]),
        fs.createWriteStream(draft, { mode: PRIVATE_FILE, flush: true }),
        { signal },
      );
      fs.renameSync(draft, archive);
    } catch (error) {
      signal.throwIfAborted();
      const isRead = (error as { path?: string }).path?.startsWith(staging) === false;
      throw isRead ? error : explainStorageError(error, archive);
    }
  });

  cli.print(archive);
  cli.say(`${formatBytes(fs.statSync(archive).size)}. It holds your secrets, so keep it private.`);
}

/** A folder gets a file that is named by the time. */
function archivePath(path: string, created: string): string {
  const time = created.replace(/[-:]|\.\d+/g, '');
  const isFolder = fs.statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const archive = isFolder ? join(path, `${BACKUP_PREFIX}${time}.tar.gz`) : path;

  if (fs.existsSync(archive)) {
    throw new JeevesError('FILE_EXISTS', `${archive} exists already. Choose another name.`);
  }
  if (!fs.existsSync(dirname(archive))) {
    throw new JeevesError('FILE_NOT_FOUND', `There is no folder ${dirname(archive)}. Create it.`);
  }
  return archive;
}
