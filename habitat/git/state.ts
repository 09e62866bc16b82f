import { formatDuration, SECOND } from '../core/base/clock.ts';
import { codeOf } from '../core/base/errors.ts';
import type { FileSource } from '../core/base/file-source.ts';
import { clip } from '../core/base/text.ts';
import { gitLog, type Commit } from './history.ts';
import { lastFetch } from './last-fetch.ts';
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
const BRANCH_LINE = /^## (?:No commits yet on )?(\S+?)(?:\.\.\.(\S+))?(?: [[(](.*)[\])])?$/;

/** The state of a checkout, without touching the network. Undefined when it is not one. */
export async function gitState(
  checkout: FileSource,
  now: number,
  signal?: AbortSignal,
): Promise<GitState | undefined> {
  const git = gitAt({ checkout, signal, timeoutMs: 15 * SECOND });
  let status: string;
  try {
    // Looking inside a submodule would run git there, with that repository's own config.
    const args = ['status', '--porcelain', '--branch', '--ignore-submodules=dirty', '--', '.'];
    status = await git(args, { maxOutputBytes: 8e6 });
  } catch (error) {
    if (codeOf(error) === 'NOT_A_REPOSITORY') return undefined;
    throw error;
  }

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
        asOf: describeFetch(await lastFetch(checkout, signal), now),
      }),
  };
}

function describeFetch(time: number | 'live' | undefined, now: number): string {
  if (time === 'live') return 'now';
  if (time === undefined) return 'the last fetch, whose time is not known';
  return `the last fetch, ${formatDuration(Math.max(0, now - time))} ago`;
}
