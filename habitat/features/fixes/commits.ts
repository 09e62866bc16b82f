// The host's own copy of a task's commits. Work leaves a sandbox only as a bundle, which is data,
// and all that a card says about a commit is read here, where no sandbox can write.
import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isBackupFile } from '../../core/base/backups.ts';
import { makePrivateFolder } from '../../core/base/files.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { Repository } from '../../git/repository.ts';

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
    // Only the base, which is the owner's own history, is spared the check: old commits often fail it.
    const check = ['-c', `fetch.fsckObjects=${name !== 'base'}`];
    const flags = ['--quiet', '--no-tags', '--update-shallow', '--recurse-submodules=no'];
    await this.git([...check, 'fetch', ...flags, from, `+${what}:refs/fix/${name}`]);
  }
}
