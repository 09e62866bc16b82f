// A project that is one folder of a larger repository. Its sandbox must not show the other folders,
// so it gets commits of its own that hold that folder alone, and a fix is translated on its way in
// and out.
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MINUTE } from '../core/base/clock.ts';
import { readTextFile, writeFileAtomic } from '../core/base/files.ts';
import type { Environment } from '../core/base/processes.ts';
import { runGit } from './run.ts';
import { holdingLock, keyOf } from '../sandbox/folders.ts';
import { SANDBOX_VARIABLES, type Source } from '../sandbox/runtimes/runtime.ts';

const LONGEST_GIT_MS = 30 * MINUTE;
/** A rule that holds at any depth, as it has no slash but a leading `**` or a final one. */
const RULE_AT_ANY_DEPTH = /^!?(\*\*\/.+|[^/]+\/?)$/;

/** What an excerpt was cut from. */
export interface Whole {
  mirror: string;
  commit: string;
  folder: string;
}

export interface Host {
  env: Environment;
  signal?: AbortSignal;
}

type Git = (...args: string[]) => Promise<string>;

/** Each excerpt follows the one before it, so that a sandbox catches up as with any commit. */
export async function cutExcerpt(whole: Whole, host: Host): Promise<Source> {
  const key = keyOf(whole.folder);
  const repository = join(dirname(whole.mirror), `excerpt-${key}.git`);
  const mark = join(repository, 'complete', whole.commit);
  const known = readTextFile(mark);
  if (known) return { repository, commit: known, whole };

  return holdingLock(`${whole.mirror}.lock`, host.signal, async () => {
    const git = gitAt(whole.mirror, host);
    const latest = `refs/excerpts/${key}`;
    const commit = readTextFile(mark) ?? (await commitFolder(git, whole, latest));
    await git('update-ref', latest, commit);

    const inExcerpt = gitAt(repository, host);
    await inExcerpt('init', '--quiet', '--bare', '--template=');
    await inExcerpt('fetch', '--quiet', whole.mirror, `+${latest}:refs/commits/${commit}`);
    writeFileAtomic(join(repository, 'info/exclude'), await outerIgnoreRules(git, whole));
    writeFileAtomic(mark, commit);
    return { repository, commit, whole };
  });
}

async function commitFolder(git: Git, { commit, folder }: Whole, latest: string): Promise<string> {
  const tree = await git('rev-parse', '--verify', `${commit}:${folder}`);
  const last = await git('for-each-ref', '--format=%(objectname) %(tree)', latest);
  const [parent = '', parentTree] = last.split(' ');
  if (parentTree === tree) return parent;

  return commitTree(git, tree, parent, `${folder} at ${commit.slice(0, 12)}`);
}

/** Without the .gitignore files above the folder, a fix would take in what a test run leaves. */
async function outerIgnoreRules(git: Git, { commit, folder }: Whole): Promise<string> {
  const parts = folder.split('/');
  const paths = parts.map((_, depth) => [...parts.slice(0, depth), '.gitignore'].join('/'));
  const rules: string[] = [];
  for (const path of paths) {
    const id = /^\d+ blob (\w+)/.exec(await git('ls-tree', commit, '--', path))?.[1];
    if (id) rules.push(...(await git('cat-file', 'blob', id)).split(/\r?\n/));
  }
  return `${rules.filter((rule) => RULE_AT_ANY_DEPTH.test(rule)).join('\n')}\n`;
}

/** Turns a sandbox's bundle, in place, into one commit of the whole repository. Returns its id. */
export function widenBundle(whole: Whole, bundle: string, host: Host): Promise<string> {
  return withBundle(whole, bundle, host, async (git) => {
    await git('read-tree', whole.commit);
    await git('rm', '-r', '--quiet', '--force', '--cached', '--', whole.folder);
    await git('read-tree', '-i', `--prefix=${whole.folder}/`, 'FETCH_HEAD');
    return packTree(git, await git('write-tree'), whole.commit, bundle);
  });
}

/** Writes the folder's part of a commit in `bundle` to `target`, after `base`. Returns its id. */
export function narrowBundle(
  whole: Whole,
  { bundle, commit, base, target }: Record<'bundle' | 'commit' | 'base' | 'target', string>,
  host: Host,
): Promise<string> {
  return withBundle(whole, bundle, host, (git) =>
    packTree(git, `${commit}:${whole.folder}`, base, target),
  );
}

/** A bundle is a stranger's data, so it is checked, and opened in a repository that is thrown away. */
async function withBundle<T>(
  { mirror }: Whole,
  bundle: string,
  host: Host,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  const repository = mkdtempSync(join(dirname(mirror), 'translation-'));
  const git = gitAt(repository, host);
  try {
    await git('init', '--quiet', '--bare', '--template=');
    writeFileAtomic(join(repository, 'objects/info/alternates'), `${join(mirror, 'objects')}\n`);
    const shallow = join(mirror, 'shallow');
    if (existsSync(shallow)) cpSync(shallow, join(repository, 'shallow'));

    await git('-c', 'fetch.fsckObjects=true', 'fetch', '--quiet', bundle, 'HEAD');
    return await work(git);
  } finally {
    rmSync(repository, { recursive: true, force: true });
  }
}

async function packTree(git: Git, tree: string, parent: string, bundle: string): Promise<string> {
  const commit = await commitTree(git, tree, parent, 'Changes from a sandbox');
  await git('update-ref', '--no-deref', 'HEAD', commit);
  await git('bundle', 'create', '--quiet', bundle, `${parent}..HEAD`);
  return commit;
}

function commitTree(git: Git, tree: string, parent: string, message: string): Promise<string> {
  return git(
    'commit-tree',
    '--no-gpg-sign',
    ...(parent ? ['-p', parent] : []),
    '-m',
    message,
    tree,
  );
}

function gitAt(repository: string, { env, signal }: Host): Git {
  const flags = ['--git-dir', repository, '--literal-pathspecs', '-c', 'gc.autoDetach=false'];
  const options = { env: { ...env, ...SANDBOX_VARIABLES }, signal, timeoutMs: LONGEST_GIT_MS };
  return async (...args) => (await runGit([...flags, ...args], options)).trim();
}
