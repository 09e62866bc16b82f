import * as fs from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import * as tar from 'tar';
import {
  codeOf,
  explainStorageError,
  isInside,
  JeevesError,
  makePrivateFolder,
  messageOf,
  realPathOf,
  writeFileAtomic,
  type Workspace,
} from '../../../habitat/internal.ts';
import { readManifest, SESSIONS, WORK, type Manifest } from '../backup/archive.ts';
import { withStaging } from '../backup/staging.ts';
import type { Cli } from '../cli.ts';

export async function restore(cli: Cli, given: string): Promise<void> {
  const { workspace } = cli;
  const archive = cli.path(given);
  const workDir = realPathOf(workspace.workDir);
  const sessionsDir = realPathOf(workspace.sessionsDir);
  if (!fs.statSync(archive, { throwIfNoEntry: false })?.isFile()) {
    throw new JeevesError('FILE_NOT_FOUND', `There is no file ${archive}. Check the path.`);
  }
  for (const path of [workDir, sessionsDir, workspace.config.path]) refuseOccupied(path);

  // Nothing takes its place until the whole archive has been read without a fault.
  makePrivateFolder(dirname(workDir));
  await withStaging(dirname(workDir), async (staging) => {
    await unpack(archive, staging);
    const manifest = readManifest(staging, archive);
    createLinks(staging, manifest);
    cli.signal.throwIfAborted();

    move(join(staging, WORK), workDir);
    move(join(staging, SESSIONS), sessionsDir);
    settleConfig(workspace, manifest);
    cli.print(`Restored the backup of ${manifest.created} into ${workspace.workDir}.`);
  });
  cli.say(
    `Stop the old bot before you start this one. "${cli.command('doctor')}" checks the rest.`,
  );
}

function refuseOccupied(path: string): void {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats || (stats.isDirectory() && fs.readdirSync(path).length === 0)) return;
  throw new JeevesError(
    'NOT_EMPTY',
    `${path} is in use, and a restore overwrites nothing. Move it away, or name a new work dir with -w.`,
  );
}

async function unpack(file: string, cwd: string): Promise<void> {
  try {
    await tar.extract({ file, cwd, strict: true, preserveOwner: false });
  } catch (error) {
    const refusedByDisk = explainStorageError(error, cwd);
    if (refusedByDisk !== error) throw refusedByDisk;
    const message = `${file} is damaged, or is no backup (${messageOf(error)}). Nothing was restored.`;
    throw new JeevesError('INVALID_INPUT', message, { cause: error });
  }
}

function createLinks(staging: string, { links }: Manifest): void {
  for (const [name, target] of Object.entries(links)) {
    const path = resolve(staging, name);
    if (!isInside(staging, realPathOf(dirname(path)))) {
      throw new JeevesError('INVALID_INPUT', `The backup holds ${name}, which lies outside it.`);
    }
    fs.symlinkSync(target, path);
  }
}

/** `to` may be on another disk, or be a mount point. */
function move(from: string, to: string): void {
  makePrivateFolder(dirname(to));
  try {
    fs.renameSync(from, to);
  } catch (error) {
    if (!['EXDEV', 'EBUSY', 'ENOTEMPTY'].includes(codeOf(error) ?? '')) throw error;
    makePrivateFolder(to);
    fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
  }
}

/** Puts the config where this set-up keeps it, and has the clones follow the work dir. */
function settleConfig({ workDir, config }: Workspace, old: Manifest): void {
  const restored = join(workDir, 'config.json');
  if (config.path !== restored) writeFileAtomic(config.path, fs.readFileSync(restored));
  if (old.workDir === workDir) return;

  config.update(({ agents }) =>
    agents.flatMap(({ projectPath, remote }, index) => {
      if (remote || !projectPath.startsWith('/') || !isInside(old.workDir, projectPath)) return [];
      const value = join(workDir, relative(old.workDir, projectPath));
      return { path: ['agents', index, 'projectPath'], value };
    }),
  );
}
