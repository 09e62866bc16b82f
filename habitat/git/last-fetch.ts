// When a checkout last fetched its upstream. Its "ahead" and "behind" are only as fresh as that.
import { SECOND } from '../core/base/clock.ts';
import { codeOf } from '../core/base/errors.ts';
import type { FileSource } from '../core/base/file-source.ts';
import { shellQuote } from '../core/base/processes.ts';
import { gitAt } from './run.ts';

/** `live` for a branch that follows another local one. Undefined when git kept no trace. */
export async function lastFetch(
  checkout: FileSource,
  signal?: AbortSignal,
): Promise<number | 'live' | undefined> {
  const limits = { signal, timeoutMs: 15 * SECOND };
  const git = gitAt({ checkout, ...limits });
  const ask = (...args: string[]): Promise<string> =>
    git(args).catch((error: unknown) => {
      // A ref may have no log, and a branch no commit.
      if (codeOf(error) === 'GIT_FAILED') return '';
      throw error;
    });

  const names = await ask(
    'rev-parse',
    '--git-path',
    'FETCH_HEAD',
    '@{u}',
    '--symbolic-full-name',
    '@{u}',
  );
  const [fetchHead = '', commit = '', ref = ''] = names.split('\n');
  if (ref.startsWith('refs/heads/')) return 'live';
  const [, remote, branch] = /^refs\/remotes\/([^/]+)\/(.+)/.exec(ref) ?? [];
  if (!remote) return undefined;

  // A fetch that brought nothing new leaves no trace but FETCH_HEAD. One that failed, or was of
  // another branch, rewrites that file too, so it counts only if it names the upstream.
  const file = shellQuote(fetchHead);
  const namesUpstream = `grep ^${commit} ${file} | grep -qF ${shellQuote(`branch '${branch}' of`)}`;
  const log = (name: string): Promise<string> =>
    ask('log', '--walk-reflogs', '--date=unix', '--format=%gd %gs', '-1', name, '--');

  const [fetched, moved, cloned] = await Promise.all([
    checkout.run(`${namesUpstream} && date -r ${file} +%s`, limits),
    log(ref),
    // A clone logs nothing for the branches that it brings, but only for the remote's HEAD.
    log(`refs/remotes/${remote}/HEAD`),
  ]);
  const times = [
    fetched.stdout,
    /@\{(\d+)\} (?:fetch|pull|update by push)/.exec(moved)?.[1],
    /@\{(\d+)\} clone/.exec(cloned)?.[1],
  ];
  return Math.max(...times.map((time) => Number(time) || 0)) * SECOND || undefined;
}
