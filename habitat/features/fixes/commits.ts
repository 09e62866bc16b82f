// The host's own copy of a task's commits. Work leaves a sandbox only as a bundle, which is data,
// and all that a card says about a commit is read here, where no sandbox can write.
import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isBackupFile } from '../../core/base/backups.ts';
import { makePrivateFolder } from '../../core/base/files.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { Repository, unlessNo } from '../../git/repository.ts';

const IDENTITY = ['-c', 'user.name=Jeeves', '-c', 'user.email=jeeves@localhost'];

export class TaskCommits extends Repository {
  /** The file in which commits travel to and from a sandbox. */
  readonly bundle: string;

  constructor(workspace: Workspace, { id }: { id: number }, signal?: AbortSignal) {
    super(join(workspace.stateDir, 'fixes', `${id}.git`), workspace.childEnv(), signal);
    this.bundle = join(dirname(this.path), `${id}.bundle`);
  }

  /** Copies the history that the task starts from, by hard links, so that no rebase can lose it. */
  async keepBase(mirror: string, commit: string): Promise<void> {
    this.forget();
    makePrivateFolder(dirname(this.path));
    await this.git(['clone', '--quiet', '--bare', '--template=', mirror, this.path]);
    await this.git(['remote', 'remove', 'origin']);
    await this.#fetch(mirror, commit, 'base');
  }

  /** Fetches one more of the owner's commits. */
  keepOwners(mirror: string, commit: string): Promise<void> {
    return this.#fetch(mirror, commit, 'owners');
  }

  /** Checks and unpacks the bundle that a sandbox gave. Returns the tree at its tip. */
  async receive(): Promise<string> {
    await this.#fetch(this.bundle, 'HEAD', 'received');
    return this.treeOf('refs/fix/received');
  }

  /** Commits a tree as Jeeves. Whatever history the model made in its sandbox stays behind. */
  async commit(tree: string, parents: string[], message: string): Promise<string> {
    const args = ['commit-tree', '--no-gpg-sign', tree, ...parents.flatMap((one) => ['-p', one])];
    const commit = (await this.git([...IDENTITY, ...args], { input: message })).trim();
    await this.git(['update-ref', `refs/fix/${commit}`, commit]);
    return commit;
  }

  /** The tree of `start`, with `paths` as `from` has or lacks them, and with new `texts`. */
  async compose(
    start: string,
    { from, paths, texts }: { from: string; paths: string[]; texts: Map<string, string> },
  ): Promise<string> {
    if (paths.length + texts.size === 0) return this.treeOf(start);

    const listing =
      paths.length > 0
        ? await this.git(['--literal-pathspecs', 'ls-tree', '-r', '-z', from, '--', ...paths])
        : '';
    const entries = [...paths.map((path) => `0 ${'0'.repeat(start.length)}\t${path}\0`), listing];
    for (const [path, input] of texts) {
      const blob = await this.git(['hash-object', '-w', '--stdin'], { input });
      entries.push(`100644 ${blob.trim()}\t${path}\0`);
    }
    rmSync(join(this.path, 'index.lock'), { force: true });
    await this.git(['read-tree', start]);
    await this.git(['update-index', '-z', '--index-info'], { input: entries.join('') });
    return (await this.git(['write-tree'])).trim();
  }

  /** The text of a file. Empty if there is none. */
  async read(commit: string, path: string): Promise<string> {
    return (await unlessNo(this.git(['cat-file', 'blob', `${commit}:${path}`]))) ?? '';
  }

  /** The paths of all files under a folder, from that folder. */
  async namesIn(commit: string, folder: string): Promise<string[]> {
    return (await this.git(['ls-tree', '-r', '-z', '--name-only', `${commit}:${folder}`])).split(
      '\0',
    );
  }

  /** Those of the words that any file of the commit holds. */
  async wordsAmong(commit: string, words: string[]): Promise<Set<string>> {
    if (words.length === 0) return new Set();
    const query = [
      'grep',
      '--no-color',
      '--no-line-number',
      '--no-column',
      '-hoIwF',
      '-f',
      '-',
      commit,
    ];
    const found = await unlessNo(this.git(query, { input: `${words.join('\n')}\n` }));
    return new Set(found?.split('\n'));
  }

  /** Whether Jeeves made the commit, for this task. */
  async isOwn(commit: string): Promise<boolean> {
    return (await this.git(['for-each-ref', `refs/fix/${commit}`])) !== '';
  }

  async isBackup(blob: string): Promise<boolean> {
    const copy = join(this.path, (await this.git(['-C', this.path, 'unpack-file', blob])).trim());
    try {
      return isBackupFile(copy);
    } finally {
      rmSync(copy);
    }
  }

  forget(): void {
    for (const path of [this.bundle, this.path]) rmSync(path, { recursive: true, force: true });
  }

  async #fetch(from: string, what: string, name: string): Promise<void> {
    // The owner's own history is spared the check: old commits often fail it.
    const check = ['-c', `fetch.fsckObjects=${name === 'received'}`];
    const flags = ['--quiet', '--no-tags', '--update-shallow', '--recurse-submodules=no'];
    await this.git([...check, 'fetch', ...flags, from, `+${what}:refs/fix/${name}`]);
  }
}
