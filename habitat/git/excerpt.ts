// A project that is one folder of a larger repository. Its sandbox must not show the other folders,
// so it gets commits of its own that hold that folder alone, and a fix is translated on its way in
// and out.
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MINUTE } from '../core/base/clock.ts';
import { readTextFile, writeFileAtomic } from '../core/base/files.ts';
import { keyOf } from '../core/base/hash.ts';
import { holdingLock } from '../core/base/locks.ts';
import type { Environment } from '../core/base/processes.ts';
import { gitAt, OWN_IDENTITY } from './run.ts';

const LONGEST_GIT_MS = 30 * MINUTE;
/** A rule that holds at any depth, as it has no slash but a leading `**` or a final one. */
const RULE_AT_ANY_DEPTH = /^!?(\*\*\/.+|[^/]+\/?)$/;

/** A commit in a bare repository on the host, from which a sandbox is made. */
export interface Source {
  repository: string;
  commit: string;
  /** Set when the project is one folder of a larger repository, and this holds only that folder. */
  cutFrom?: Original;
}

/** The commit and the folder that an excerpt was cut from. */
interface Original {
  mirror: string;
  commit: string;
  folder: string;
}

export interface Host {
  env: Environment;
  signal?: AbortSignal;
}

type Git = (...args: string[]) => Promise<string>;

/** Each excerpt is a child of the one before, so that a sandbox catches up as with any commit. */
export async function cutExcerpt(original: Original, host: Host): Promise<Source> {
  const key = keyOf(original.folder);
  const repository = join(dirname(original.mirror), `excerpt-${key}.git`);
  const mark = join(repository, 'complete', original.commit);
  const known = readTextFile(mark);
  if (known) return { repository, commit: known, cutFrom: original };

  return holdingLock(`${original.mirror}.lock`, host.signal, async () => {
    const git = trimmedGit(original.mirror, host);
    const latest = `refs/excerpts/${key}`;
    const commit = readTextFile(mark) ?? (await commitFolder(git, original, latest));
    await git('update-ref', latest, commit);

    const inExcerpt = trimmedGit(repository, host);
    await inExcerpt('init', '--quiet', '--bare', '--template=');
    await inExcerpt('fetch', '--quiet', original.mirror, `+${latest}:refs/commits/${commit}`);
    writeFileAtomic(join(repository, 'info/exclude'), await outerIgnoreRules(git, original));
    writeFileAtomic(mark, commit);
    return { repository, commit, cutFrom: original };
  });
}

async function commitFolder(
  git: Git,
  { commit, folder }: Original,
  latest: string,
): Promise<string> {
  const tree = await git('rev-parse', '--verify', `${commit}:${folder}`);
  const last = await git('for-each-ref', '--format=%(objectname) %(tree)', latest);
  const [parent = '', parentTree] = last.split(' ');
  if (parentTree === tree) return parent;

  return commitTree(git, tree, parent, `${folder} at ${commit.slice(0, 12)}`);
}

/** Without the .gitignore files above the folder, a fix would take in what a test run leaves. */
async function outerIgnoreRules(git: Git, { commit, folder }: Original): Promise<string> {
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
export function widenBundle(original: Original, bundle: string, host: Host): Promise<string> {
  return withBundle(original, bundle, host, async (git) => {
    await git('read-tree', original.commit);
    await git('rm', '-r', '--quiet', '--force', '--cached', '--', original.folder);
    await git('read-tree', '-i', `--prefix=${original.folder}/`, 'FETCH_HEAD');
    return packTree(git, await git('write-tree'), original.commit, bundle);
  });
}

/** Writes the folder's part of a commit in `bundle` to `target`, after `base`. Returns its id. */
export function narrowBundle(
  original: Original,
  { bundle, commit, base, target }: Record<'bundle' | 'commit' | 'base' | 'target', string>,
  host: Host,
): Promise<string> {
  return withBundle(original, bundle, host, (git) =>
    packTree(git, `${commit}:${original.folder}`, base, target),
  );
}

/** A bundle is a stranger's data, so it is checked, and opened in a repository that is thrown away. */
async function withBundle<T>(
  { mirror }: Original,
  bundle: string,
  host: Host,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  const repository = mkdtempSync(join(dirname(mirror), 'translation-'));
  const git = trimmedGit(repository, host);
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
  const parents = parent ? ['-p', parent] : [];
  return git('commit-tree', '--no-gpg-sign', ...parents, '-m', message, tree);
}

/** Most answers here are the id of one object, so the line's end is taken off. */
function trimmedGit(repository: string, { env, signal }: Host): Git {
  const git = gitAt({
    repository,
    env: { ...env, ...OWN_IDENTITY, GIT_LITERAL_PATHSPECS: '1' },
    signal,
    timeoutMs: LONGEST_GIT_MS,
  });
  return async (...args) => (await git(args)).trim();
}
