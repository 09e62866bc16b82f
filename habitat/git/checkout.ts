// Facts about a project's live checkout, here or behind a bridge. They come from git's own files
// where they can: that starts no process, and works over a bridge that runs no commands.
import { codeOf } from '../core/base/errors.ts';
import type { FileSource } from '../core/base/file-source.ts';
import type { Project } from '../core/workspace/config.ts';
import { readInCheckout } from './run.ts';

export interface Head {
  commit: string;
  /** Unset when HEAD is detached. */
  branch?: string;
}

const FULL_COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

const LARGEST_GIT_FILE = 1024 * 1024;

export function shortCommit(commit: string): string {
  return commit.slice(0, 7);
}

/** Undefined when the project is no repository, or has no commit yet. */
export async function readHead(source: FileSource): Promise<Head | undefined> {
  const head = await readGitFile(source, 'HEAD');
  if (FULL_COMMIT.test(head)) return { commit: head };

  const [, ref, branch] = /^ref: (refs\/heads\/(.+))$/.exec(head) ?? [];
  if (ref) {
    const commit = (await readGitFile(source, ref)) || (await readPackedRef(source, ref));
    if (FULL_COMMIT.test(commit)) return { commit, branch };
  }

  // A worktree, a folder inside a repository, or refs kept in another format.
  const { stdout } = await readInCheckout(source, [
    'rev-parse',
    'HEAD',
    '--symbolic-full-name',
    'HEAD',
  ]);
  const [commit = '', name = ''] = stdout.split('\n');
  if (!FULL_COMMIT.test(commit)) return undefined;
  return { commit, branch: /^refs\/heads\/(.+)/.exec(name)?.[1] };
}

/** The project's `gitRemote`, else its checkout's `origin`. */
export async function readRemoteUrl(
  project: Project,
  source: FileSource,
): Promise<string | undefined> {
  if (project.gitRemote) return project.gitRemote;

  const config = await readGitFile(source, 'config');
  if (config) return /^\[remote "origin"\][^[]*?^\s*url\s*=\s*"?([^"\n]+)/m.exec(config)?.[1];
  return (
    (await readInCheckout(source, ['config', '--get', 'remote.origin.url'])).stdout.trim() ||
    undefined
  );
}

async function readPackedRef(source: FileSource, ref: string): Promise<string> {
  const lines = (await readGitFile(source, 'packed-refs')).split('\n');
  return lines.find((line) => line.endsWith(` ${ref}`))?.split(' ')[0] ?? '';
}

/** Empty when there is no such file, or the source keeps it closed. */
async function readGitFile(source: FileSource, name: string): Promise<string> {
  try {
    return (await source.read(`.git/${name}`, 0, LARGEST_GIT_FILE)).toString().trim();
  } catch (error) {
    if (/^(FILE_NOT_FOUND|NOT_A_|PERMISSION_DENIED|OUTSIDE_)/.test(codeOf(error) ?? '')) return '';
    throw error;
  }
}
