// A copy of the work dir and the sessions that a running bot cannot spoil.
//
// Jeeves writes a transcript first and the queue after it. So the queue is copied first: the copy
// of a transcript may then be ahead of it, as after a crash, and is never behind.
import * as fs from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import {
  BACKUP_PREFIX,
  codeOf,
  DATABASE_FILE,
  isBackupFile,
  makePrivateFolder,
  PRIVATE_FILE,
  realPathOf,
  SECOND,
  type Workspace,
} from '../../../habitat/internal.ts';
import { SESSIONS, WORK, writeManifest } from './archive.ts';

/** These belong to running processes, or are made again. The database is copied by SQLite itself. */
const UNSAVED_STATE = /^(locks|logs|bridges|sandboxes)$|\.db(-wal|-shm|-journal)?$/;

export async function takeSnapshot(
  workspace: Workspace,
  folder: string,
  { created, signal }: { created: string; signal: AbortSignal },
): Promise<void> {
  const { workDir, sessionsDir, stateDir, config } = workspace;
  await copyDatabase(join(stateDir, DATABASE_FILE), join(folder, WORK, 'state', DATABASE_FILE));

  const roots = [workDir, sessionsDir, folder].map((path) => realPathOf(path));
  const copier = new Copier(folder, new Set(roots), realPathOf(stateDir), signal);
  await copier.copyFolder(realPathOf(workDir), WORK);
  await copier.copyFolder(realPathOf(sessionsDir), SESSIONS);
  // The config file may lie outside the work dir.
  await fs.copyFile(config.path, join(folder, WORK, 'config.json'));

  writeManifest(folder, { created, workDir, links: copier.links });
}

async function copyDatabase(path: string, copy: string): Promise<void> {
  if (!existsSync(path)) return;
  makePrivateFolder(dirname(copy));
  using database = new DatabaseSync(path, { timeout: 10 * SECOND });
  database.prepare('VACUUM INTO ?').run(copy);
  await fs.chmod(copy, PRIVATE_FILE);
}

class Copier {
  readonly links: Record<string, string> = {};
  readonly #destination: string;
  /** Folders that are never entered from above, because one root may lie inside another. */
  readonly #roots: Set<string>;
  readonly #stateDir: string;
  readonly #signal: AbortSignal;

  constructor(destination: string, roots: Set<string>, stateDir: string, signal: AbortSignal) {
    this.#destination = destination;
    this.#roots = roots;
    this.#stateDir = stateDir;
    this.#signal = signal;
  }

  async copyFolder(source: string, name: string): Promise<void> {
    makePrivateFolder(join(this.#destination, name));
    const entries = await unlessGone(fs.readdir(source, { withFileTypes: true }));

    for (const entry of entries ?? []) {
      this.#signal.throwIfAborted();
      const path = join(source, entry.name);
      const inArchive = join(name, entry.name);
      if (this.#leavesOut(source, entry.name)) continue;

      if (entry.isDirectory()) await this.copyFolder(path, inArchive);
      else if (entry.isFile()) await this.#copyFile(path, inArchive);
      else if (entry.isSymbolicLink()) await this.#copyLink(path, inArchive);
    }
  }

  #leavesOut(folder: string, name: string): boolean {
    if (this.#roots.has(join(folder, name))) return true;
    if (folder === this.#stateDir) return UNSAVED_STATE.test(name);
    return name === 'node_modules' || name.startsWith(BACKUP_PREFIX);
  }

  async #copyFile(path: string, name: string): Promise<void> {
    if (isBackupFile(path)) return;
    // A file's time is kept, because it tells which log is newest and whether a status is stale.
    const options = { preserveTimestamps: true };
    await unlessGone(fs.cp(path, join(this.#destination, name), options));
  }

  /** A setting that links into someone's dotfiles is saved whole. Any other link stays a link. */
  async #copyLink(path: string, name: string): Promise<void> {
    const isSetting = dirname(name) === WORK && (await unlessGone(fs.stat(path)))?.isFile();
    if (isSetting) return this.#copyFile(realPathOf(path), name);

    const target = await unlessGone(fs.readlink(path));
    if (target) this.links[name] = target;
  }
}

/** The bot may delete a file between its being listed and its being read. */
async function unlessGone<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}
