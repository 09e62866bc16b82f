// A project's files as planning sees them, whether they are in a checkout or in a commit.
import { posix } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import type { FileSource } from '../../core/base/file-source.ts';
import type { Mirror } from '../../git/mirror.ts';
import { namesIn, readStart } from '../../machines/optional-files.ts';
import type { Waiting } from '../context.ts';

const LONGEST_FILE = 200_000;

export interface ProjectFiles {
  /** The names of the files and folders in a folder. A missing one has none. */
  list(folder: string): Promise<string[]>;
  /** A missing file is empty. */
  read(path: string): Promise<string>;
}

export function filesOfSource(source: FileSource): ProjectFiles {
  return {
    list: (folder) => namesIn(source, folder),
    read: async (path) => (await readStart(source, path, LONGEST_FILE)) ?? '',
  };
}

/** The files that a sandbox on the owner's commit `base` has. */
export async function filesOfCommit(
  mirror: Mirror,
  base: string,
  waiting: Waiting,
): Promise<ProjectFiles> {
  const tree = await mirror.listTree((await mirror.sourceOf(base, waiting)).commit, waiting);
  return {
    async list(folder) {
      const prefix = folder === '.' ? '' : `${folder}/`;
      const inside = tree.filter(({ path }) => path.startsWith(prefix));
      return [...new Set(inside.map(({ path }) => path.slice(prefix.length).replace(/\/.*/s, '')))];
    },
    async read(path) {
      const found = tree.filter((entry) => entry.path === path && !entry.isSubmodule);
      return (await mirror.readFiles(found, waiting)).trim();
    },
  };
}

export function filesBelow(files: ProjectFiles, top: string): ProjectFiles {
  return {
    list: (folder) => files.list(posix.join(top, folder)),
    read: (path) => files.read(posix.join(top, path)),
  };
}

/** Reads a JSON or TOML file. A broken one is empty: its package manager will say what is wrong. */
export async function readManifest(files: ProjectFiles, path: string): Promise<unknown> {
  const text = await files.read(path);
  try {
    return path.endsWith('.toml') ? parseToml(text) : parseJson(text);
  } catch {
    return {};
  }
}

/** What a manifest holds under these keys, if anything. */
export function valueAt(manifest: unknown, ...keys: string[]): unknown {
  return keys.reduce((value, key) => (value as Record<string, unknown> | null)?.[key], manifest);
}

export function tableAt(manifest: unknown, ...keys: string[]): Record<string, unknown> {
  const value = valueAt(manifest, ...keys);
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
}

export function textAt(manifest: unknown, ...keys: string[]): string {
  const value = valueAt(manifest, ...keys);
  return typeof value === 'string' ? value : '';
}
