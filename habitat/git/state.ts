import { formatDuration, SECOND } from '../core/base/clock.ts';
import { unlessFailsWith } from '../core/base/errors.ts';
import type { FileSource, RunOptions } from '../core/base/file-source.ts';
import { shellQuote } from '../core/base/processes.ts';
import { clip } from '../core/base/text.ts';
import { gitLog, type Commit } from './history.ts';
import { unlessNo } from './repository.ts';
import { gitAt } from './run.ts';

export interface GitState {
  /** `(detached)` when no branch is checked out. */
  branch: string;
  lastCommit?: Commit;
  /** How many paths are changed or untracked. */
  uncommitted: number;
  /** The first of those, as `git status --short` shows them. */
  changes?: string[];
  upstream?: string;
  /** Against the upstream as it was last fetched. */
  ahead?: number;
  behind?: number;
  /** When that was, such as "the last fetch, 3 days ago". */
  asOf?: string;
}

const LISTED_CHANGES = 10;
const UNDATED = 'the last fetch, whose time is not known';
const BRANCH_LINE = /^## (?:No commits yet on )?(\S+?)(?:\.\.\.(\S+))?(?: [[(](.*)[\])])?$/;

/** The state of a checkout, without touching the network. Undefined when it is not one. */
export async function gitState(
  checkout: FileSource,
  now: number,
  signal?: AbortSignal,
): Promise<GitState | undefined> {
  const git = gitAt({ checkout, signal, timeoutMs: 15 * SECOND });
  // Looking inside a submodule would run git there, with that repository's own config.
  const args = ['status', '--porcelain', '--branch', '--ignore-submodules=dirty', '--', '.'];
  const status = await unlessFailsWith(['NOT_A_REPOSITORY'], git(args, { maxOutputBytes: 8e6 }));
  if (status === undefined) return undefined;

  const [heading = '', ...changes] = status.split('\n').filter(Boolean);
  const [, branch = 'HEAD', upstream, distance = ''] = BRANCH_LINE.exec(heading) ?? [];
  const count = (word: string): number => Number(distance.split(`${word} `)[1]?.match(/\d+/) ?? 0);
  const isEmpty = heading.startsWith('## No commits yet');
  const [lastCommit] = isEmpty ? [] : (await gitLog(checkout, { limit: 1, signal })).commits;

  return {
    branch: branch === 'HEAD' ? '(detached)' : branch,
    ...(lastCommit && { lastCommit }),
    uncommitted: changes.length,
    ...(changes.length > 0 && {
      changes: changes.slice(0, LISTED_CHANGES).map((line) => clip(line, 200)),
    }),
    ...(upstream &&
      distance !== 'gone' && {
        upstream,
        ahead: count('ahead'),
        behind: count('behind'),
        asOf: await describeLastFetch(checkout, now, signal),
      }),
  };
}

/** "Ahead" and "behind" are only as fresh as the last fetch of the upstream. */
async function describeLastFetch(
  checkout: FileSource,
  now: number,
  signal?: AbortSignal,
): Promise<string> {
  const limits = { signal, timeoutMs: 15 * SECOND };
  const git = gitAt({ checkout, ...limits });
  // A ref may have no log, and a branch no commit.
  const ask = async (...args: string[]): Promise<string> => (await unlessNo(git(args))) ?? '';

  const query = ['--git-path', 'FETCH_HEAD', '@{u}', '--symbolic-full-name', '@{u}'];
  const names = await ask('rev-parse', ...query);
  const [fetchHead = '', commit = '', ref = ''] = names.split('\n');
  // A branch that follows another local one is never out of date.
  if (ref.startsWith('refs/heads/')) return 'now';
  const [, remote, branch = ''] = /^refs\/remotes\/([^/]+)\/(.+)/.exec(ref) ?? [];
  if (!remote) return UNDATED;

  const log = (name: string): Promise<string> =>
    ask('log', '--walk-reflogs', '--date=unix', '--format=%gd %gs', '-1', name, '--');

  const [fetched, moved, cloned] = await Promise.all([
    timeOfFetch(checkout, fetchHead, { commit, branch }, limits),
    log(ref),
    // A clone logs nothing for the branches that it brings, but only for the remote's HEAD.
    log(`refs/remotes/${remote}/HEAD`),
  ]);
  const times = [
    fetched,
    /@\{(\d+)\} (?:fetch|pull|update by push)/.exec(moved)?.[1],
    /@\{(\d+)\} clone/.exec(cloned)?.[1],
  ];
  const latest = Math.max(...times.map((time) => Number(time) || 0)) * SECOND;
  return latest ? `the last fetch, ${formatDuration(Math.max(0, now - latest))} ago` : UNDATED;
}

/**
 * A fetch that brought nothing new leaves no trace but FETCH_HEAD. One that failed, or was of another
 * branch, rewrites that file too, so it counts only if it names the upstream. In seconds.
 */
async function timeOfFetch(
  checkout: FileSource,
  fetchHead: string,
  { commit, branch }: { commit: string; branch: string },
  limits: RunOptions,
): Promise<number | undefined> {
  const words = `branch '${branch}' of`;
  if (fetchHead.startsWith('.git/')) {
    const file = await checkout.stat(fetchHead);
    const text = file ? (await checkout.read(fetchHead, 0, file.size)).toString() : '';
    const isNamed = text
      .split('\n')
      .some((line) => line.startsWith(commit) && line.includes(words));
    return file && isNamed ? file.modifiedAt / SECOND : undefined;
  }

  // The file of a worktree, or of a folder in a repository, is out of the file tools' reach.
  const file = shellQuote(fetchHead);
  const command = `grep ^${commit} ${file} | grep -qF ${shellQuote(words)} && date -r ${file} +%s`;
  return Number((await unlessFailsWith(['BRIDGE_LIMITED'], checkout.run(command, limits)))?.stdout);
}
