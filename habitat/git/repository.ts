// A bare repository on the host, where no sandbox can write. Its patches and logs read the same on
// every machine, whatever the owner's git is set to show.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../core/base/clock.ts';
import { unlessFailsWith } from '../core/base/errors.ts';
import type { Environment } from '../core/base/processes.ts';
import { gitAt, type Git } from './run.ts';

export interface ChangedFile {
  path: string;
  status: 'added' | 'changed' | 'removed';
  added: number;
  removed: number;
}

/** Where a range of commits starts: after one commit, after several, or at the very first. */
type Since = string | string[] | undefined;

const LIMITS = { timeoutMs: 10 * MINUTE, maxOutputBytes: 8 * 1024 * 1024 };

const PLAIN = `--no-renames --no-ext-diff --no-textconv --no-color --submodule=short
  --ignore-submodules=none --src-prefix=a/ --dst-prefix=b/`.split(/\s+/);
/** Shows all that a patch adds, to binary files too, and little else. */
const AS_TEXT = ['--text', '--irreversible-delete', '--unified=0'];
const STATUSES: Record<string, ChangedFile['status']> = { A: 'added', D: 'removed' };

export class Repository {
  readonly path: string;
  protected readonly git: Git;

  constructor(path: string, env: Environment, signal?: AbortSignal) {
    this.path = path;
    this.git = gitAt({ repository: path, env, signal, ...LIMITS });
  }

  async treeOf(commit: string): Promise<string> {
    return (await this.git(['rev-parse', '--verify', `${commit}^{tree}`])).trim();
  }

  async consistsOf(
    commit: string,
    tree: string,
    parents: string[],
    message: string,
  ): Promise<boolean> {
    const parts = await this.git(['log', '-1', '--format=%T %P%n%B', commit]);
    return parts.trim() === `${tree} ${parents.join(' ')}\n${message}`.trim();
  }

  /** The tree of `onto` with what `work` changed in `base`. Undefined on a conflict, or if nothing is left. */
  async carry(base: string, work: string, onto: string): Promise<string | undefined> {
    if (onto === base) return this.treeOf(work);

    const patch = join(this.path, 'carried.patch');
    const exactly = ['--binary', '--full-index', `--output=${patch}`];
    rmSync(join(this.path, 'index.lock'), { force: true });
    await this.git(['diff-tree', ...PLAIN, ...exactly, base, work]);
    await this.git(['read-tree', onto]);
    const applying = this.git(['apply', '--cached', '--3way', '--whitespace=nowarn', patch]);
    if ((await unlessNo(applying)) === undefined) return undefined;

    const tree = (await this.git(['write-tree'])).trim();
    return tree === (await this.treeOf(onto)) ? undefined : tree;
  }

  /** The newest ancestor of `commit` that any of the others has too. */
  async mergeBase(commit: string, ...others: string[]): Promise<string | undefined> {
    return (await unlessNo(this.git(['merge-base', commit, ...others])))?.trim();
  }

  /** Those of the commits that are not here. */
  async missing(commits: string[]): Promise<Set<string>> {
    const input = `${commits.join('\n')}\n`;
    const answers = await this.git(['cat-file', '--batch-check'], { input });
    return new Set(answers.match(/^\w+(?= missing$)/gm));
  }

  /** Writes a bundle of the commits that lead from `base` to `commit`, which is its HEAD. */
  async writeBundle(file: string, base: string, commit: string): Promise<void> {
    rmSync(`${file}.lock`, { force: true });
    await this.git(['update-ref', '--no-deref', 'HEAD', commit]);
    await this.git(['bundle', 'create', '--quiet', file, `${base}..HEAD`]);
  }

  diff(base: string, commit: string, { asText = false } = {}): Promise<string> {
    return this.git(['diff', ...PLAIN, ...(asText ? AS_TEXT : []), base, commit]);
  }

  /** Each commit after `since` with its patch, oldest first. */
  history(since: Since, commit: string, { asText = false } = {}): Promise<string> {
    const patches = ['--patch', '--root', '--diff-merges=first-parent', ...PLAIN];
    const format = asText ? [...AS_TEXT, '--format='] : ['--format=medium'];
    return this.git(['log', '--reverse', ...patches, ...format, ...rangeOf(since, commit)]);
  }

  /** Where the files of a commit hold any of these lines of text. */
  async search(commit: string, texts: string[]): Promise<{ path: string; text: string }[]> {
    const plain = ['--no-color', '--no-line-number', '--no-column', '--null', '--text'];
    const query = ['grep', ...plain, '--only-matching', '--fixed-strings', '-f', '-', commit];
    const input = `${[...new Set(texts)].join('\n')}\n`;
    const found = (await unlessNo(this.git(query, { input }))) ?? '';
    return found.split('\n').flatMap((line) => {
      const [name = '', text] = line.split('\0');
      return text ? { path: name.slice(commit.length + 1), text } : [];
    });
  }

  async changedFiles(base: string, commit: string): Promise<ChangedFile[]> {
    const list = async (format: string): Promise<string[]> =>
      (await this.git(['diff', ...PLAIN, format, '-z', base, commit])).split('\0').slice(0, -1);

    const statuses = await list('--name-status');
    return (await list('--numstat')).map((line, index) => {
      const [added = 0, removed = 0] = line.split('\t', 2).map((count) => Number(count) || 0);
      const status = STATUSES[statuses[2 * index] ?? ''] ?? 'changed';
      return { path: statuses[2 * index + 1] ?? '', status, added, removed };
    });
  }

  /** How many commits follow `since`, and the short ids and subjects of the newest. */
  async list(
    since: Since,
    commit: string,
    limit: number,
  ): Promise<{ count: number; newest: string[] }> {
    const range = rangeOf(since, commit);
    const newest = await this.git(['log', '--no-color', `-${limit}`, '--format=%h %s', ...range]);
    const count = Number(await this.git(['rev-list', '--count', ...range]));
    return { count, newest: newest.trimEnd().split('\n') };
  }

  /** The messages of the commits after `since`, oldest first. */
  async messages(since: Since, commit: string): Promise<string> {
    return (await this.git(['log', '--reverse', '--format=%B', ...rangeOf(since, commit)])).trim();
  }

  /** Whether a checkout's HEAD has these paths just as one of these commits has them. */
  async matchesCheckout(
    checkout: (args: string[]) => Promise<string>,
    commits: string[],
    paths: string[],
  ): Promise<boolean> {
    const list = ['--literal-pathspecs', 'ls-tree', '-z', '--full-tree'];
    const versions = await Promise.all(
      commits.map((commit) => this.git([...list, commit, '--', ...paths])),
    );
    return versions.includes(await checkout([...list, 'HEAD', '--', ...paths]));
  }
}

/** Gives undefined for a git command that says no by failing. */
export function unlessNo(answer: Promise<string>): Promise<string | undefined> {
  return unlessFailsWith(['GIT_FAILED'], answer);
}

function rangeOf(since: Since, commit: string): string[] {
  return [commit, '--not', ...[since ?? []].flat(), '--'];
}
