// The host's own copy of a task's commits. Work leaves a sandbox only as a bundle, which is data,
// and all that a card says about a commit is read here, where no sandbox can write.
import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isBackupFile } from '../../core/base/backups.ts';
import { MINUTE } from '../../core/base/clock.ts';
import { codeOf, JeevesError } from '../../core/base/errors.ts';
import { makePrivateFolder } from '../../core/base/files.ts';
import { runGit } from '../../git/run.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Shared } from './remote.ts';
import type { ChangedFile, Task } from './tasks.ts';

const TIMEOUT_MS = 10 * MINUTE;
const LARGEST_DIFF = 8 * 1024 * 1024;
const MOST_FILES = 2000;

const IDENTITY = ['-c', 'user.name=Jeeves', '-c', 'user.email=jeeves@localhost'];
/** The same patch on every machine, whatever the owner's git is set to show. */
const PLAIN = `--no-renames --no-ext-diff --no-textconv --no-color --submodule=short
  --ignore-submodules=none --src-prefix=a/ --dst-prefix=b/`.split(/\s+/);
const PLAIN_DIFF = ['diff', ...PLAIN];
const PLAIN_LOG = ['log', '--no-show-signature', '--no-color'];
/** All that a patch adds, to binary files too, and little else. */
const AS_TEXT = ['--text', '--irreversible-delete', '--unified=0'];
const STATUSES: Record<string, ChangedFile['status']> = { A: 'added', D: 'removed' };

/** Where a range of commits starts: after one commit, after several, or at the very first. */
type Since = string | string[] | undefined;

export class TaskCommits {
  readonly repository: string;
  readonly bundle: string;
  readonly #workspace: Workspace;
  readonly #signal: AbortSignal | undefined;

  constructor(workspace: Workspace, { id }: Task, signal?: AbortSignal) {
    this.repository = join(workspace.stateDir, 'fixes', `${id}.git`);
    this.bundle = join(workspace.stateDir, 'fixes', `${id}.bundle`);
    this.#workspace = workspace;

    this.#signal = signal;
  }

  /** Copies the history that the task starts from, by hard links, so that no rebase can lose it. */
  async keepBase(mirror: string, commit: string): Promise<void> {
    this.forget();
    makePrivateFolder(dirname(this.repository));
    await this.#run(['clone', '--quiet', '--bare', '--template=', mirror, this.repository]);
    await this.#git(['remote', 'remove', 'origin']);
    await this.#fetch(mirror, commit, 'base');
  }

  /** Checks and unpacks the bundle that a sandbox gave. Returns the tree at its tip. */
  async receive(): Promise<string> {
    await this.#fetch(this.bundle, 'HEAD', 'received');
    return this.treeOf('refs/fix/received');
  }

  async treeOf(commit: string): Promise<string> {
    return (await this.#git(['rev-parse', '--verify', `${commit}^{tree}`])).trim();
  }

  /** Whatever history the model made in its sandbox stays behind. */
  async commit(tree: string, parents: string[], message: string): Promise<string> {
    const args = [...IDENTITY, 'commit-tree', '--no-gpg-sign', tree];
    const commit = (
      await this.#git([...args, ...parents.flatMap((one) => ['-p', one])], message)
    ).trim();
    await this.#git(['update-ref', `refs/fix/${commit}`, commit]);
    return commit;
  }

  /** Whether `commit` made it. */
  async isOwn(commit: string): Promise<boolean> {
    return (await this.#git(['for-each-ref', `refs/fix/${commit}`])) !== '';
  }

  async consistsOf(
    commit: string,
    tree: string,
    parents: string[],
    message: string,
  ): Promise<boolean> {
    const parts = await this.#git([...PLAIN_LOG, '-1', '--format=%T %P%n%B', commit]);
    return parts.trim() === `${tree} ${parents.join(' ')}\n${message}`.trim();
  }

  /** The tree of `onto` with what `work` changed in `base`. Undefined on a conflict, or if nothing is left. */
  async carry(base: string, work: string, onto: string): Promise<string | undefined> {
    if (onto === base) return this.treeOf(work);

    const patch = join(this.repository, 'carried.patch');
    rmSync(join(this.repository, 'index.lock'), { force: true });
    await this.#git([
      'diff-tree',
      ...PLAIN,
      '--binary',
      '--full-index',
      `--output=${patch}`,
      base,
      work,
    ]);
    await this.#git(['read-tree', onto]);
    const applied = await this.#ask(['apply', '--cached', '--3way', '--whitespace=nowarn', patch]);
    if (applied === undefined) return undefined;

    const tree = (await this.#git(['write-tree'])).trim();
    return tree === (await this.treeOf(onto)) ? undefined : tree;
  }

  /** The newest ancestor of `commit` that any of the others has too. */
  async mergeBase(commit: string, ...others: string[]): Promise<string | undefined> {
    return (await this.#ask(['merge-base', commit, ...others]))?.trim();
  }

  /** The same for branches, and which of them has it. */
  async forkPoint(
    commit: string,
    tips: Map<string, string>,
    preferred: string | undefined,
  ): Promise<Shared | undefined> {
    const shared = tips.size > 0 && (await this.mergeBase(commit, ...new Set(tips.values())));
    if (!shared) return undefined;

    const inOrder = [...tips].sort(([a], [b]) => Number(b === preferred) - Number(a === preferred));
    for (const [branch, tip] of inOrder) {
      if (tip === shared || (await this.mergeBase(shared, tip)) === shared)
        return { commit: shared, branch };
    }
    return undefined;
  }

  /** Those of the commits that are not here. */
  async missing(commits: string[]): Promise<Set<string>> {
    const answers = await this.#git(['cat-file', '--batch-check'], `${commits.join('\n')}\n`);
    return new Set(answers.match(/^\w+(?= missing$)/gm));
  }

  /** Writes the bundle from which a fresh sandbox gets the commit. */
  async pack(base: string, commit: string): Promise<void> {
    rmSync(`${this.bundle}.lock`, { force: true });
    await this.#git(['update-ref', '--no-deref', 'HEAD', commit]);
    await this.#git(['bundle', 'create', '--quiet', this.bundle, `${base}..HEAD`]);
  }

  diff(base: string, commit: string): Promise<string> {
    return this.#git([...PLAIN_DIFF, base, commit]);
  }

  additions(parent: string, commit: string): Promise<string> {
    return this.#git([...PLAIN_DIFF, ...AS_TEXT, parent, commit]);
  }

  /** Each commit after `since` with its patch, oldest first. */
  history(since: Since, commit: string, { asText = false } = {}): Promise<string> {
    const patches = ['--patch', '--root', '--diff-merges=first-parent', ...PLAIN];
    const format = asText ? [...AS_TEXT, '--format='] : ['--format=medium'];
    return this.#git([...PLAIN_LOG, '--reverse', ...patches, ...format, ...rangeOf(since, commit)]);
  }

  async isBackup(blob: string): Promise<boolean> {
    const name = await this.#run(['--git-dir=.', 'unpack-file', blob], undefined, this.repository);
    const copy = join(this.repository, name.trim());
    try {
      return isBackupFile(copy);
    } finally {
      rmSync(copy);
    }
  }

  /** Where the files of a commit hold any of these lines of text. */
  async search(commit: string, texts: string[]): Promise<{ path: string; text: string }[]> {
    const plain = ['--no-color', '--no-line-number', '--no-column', '--null', '--text'];
    const query = ['grep', ...plain, '--only-matching', '--fixed-strings', '-f', '-', commit];
    const found = (await this.#ask(query, `${[...new Set(texts)].join('\n')}\n`)) ?? '';
    return found.split('\n').flatMap((line) => {
      const [name = '', text] = line.split('\0');
      return text ? { path: name.slice(commit.length + 1), text } : [];
    });
  }

  async changedFiles(base: string, commit: string): Promise<ChangedFile[]> {
    const list = async (format: string): Promise<string[]> =>
      (await this.#git([...PLAIN_DIFF, format, '-z', base, commit])).split('\0').slice(0, -1);

    const counts = await list('--numstat');
    if (counts.length > MOST_FILES) {
      const message = `The fix touches over ${MOST_FILES} files. Ask for it again without generated ones.`;
      throw new JeevesError('FIX_TOO_LARGE', message);
    }
    const statuses = await list('--name-status');
    return counts.map((line, index) => {
      const [added, removed] = line.split('\t', 2).map((count) => Number(count) || 0);
      return {
        path: statuses[2 * index + 1] ?? '',
        status: STATUSES[statuses[2 * index] ?? ''] ?? 'changed',
        added: added ?? 0,
        removed: removed ?? 0,
      };
    });
  }

  /** How many commits follow `since`, and the short ids and subjects of the newest. */
  async list(
    since: Since,
    commit: string,
    limit: number,
  ): Promise<{ count: number; newest: string[] }> {
    const range = rangeOf(since, commit);
    const newest = await this.#git([...PLAIN_LOG, `-${limit}`, '--format=%h %s', ...range]);
    const count = Number(await this.#git(['rev-list', '--count', ...range]));
    return { count, newest: newest.trimEnd().split('\n') };
  }

  /** The messages of the commits after `since`, oldest first. */
  async messages(since: Since, commit: string): Promise<string> {
    const range = rangeOf(since, commit);
    return (await this.#git([...PLAIN_LOG, '--reverse', '--format=%B', ...range])).trim();
  }

  /** Git's listing of these paths in a commit: the same text wherever their contents are the same. */
  listing(commit: string, paths: string[]): Promise<string> {
    return this.#git([
      '--literal-pathspecs',
      'ls-tree',
      '-z',
      '--full-tree',
      commit,
      '--',
      ...paths,
    ]);
  }

  forget(): void {
    for (const path of [this.bundle, this.repository])
      rmSync(path, { recursive: true, force: true });
  }

  async #fetch(from: string, what: string, name: string): Promise<void> {
    // Only the base, which is the owner's own history, is spared the check: old commits often fail it.
    const check = ['-c', `fetch.fsckObjects=${name !== 'base'}`];
    const flags = ['--quiet', '--no-tags', '--update-shallow', '--recurse-submodules=no'];
    await this.#git([...check, 'fetch', ...flags, from, `+${what}:refs/fix/${name}`]);
  }

  /** For a command that says no by failing. */
  async #ask(args: string[], input?: string): Promise<string | undefined> {
    try {
      return await this.#git(args, input);
    } catch (error) {
      if (codeOf(error) === 'GIT_FAILED') return undefined;
      throw error;
    }
  }

  #git(args: string[], input?: string): Promise<string> {
    return this.#run(['--git-dir', this.repository, '-c', 'core.quotePath=false', ...args], input);
  }

  #run(args: string[], input?: string, cwd = dirname(this.repository)): Promise<string> {
    return runGit(args, {
      env: this.#workspace.childEnv(),
      cwd,
      input,
      signal: this.#signal,
      timeoutMs: TIMEOUT_MS,
      maxOutputBytes: LARGEST_DIFF,
    });
  }
}

function rangeOf(since: Since, commit: string): string[] {
  return [commit, '--not', ...[since ?? []].flat(), '--'];
}
