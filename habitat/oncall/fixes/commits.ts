// The host's own copy of a task's commits. Work leaves a sandbox only as a bundle, which is data,
// and all that a card says about a commit is read here, where no sandbox can write.
import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MINUTE } from '../../base/clock.ts';
import { JeevesError } from '../../base/errors.ts';
import { makePrivateFolder } from '../../base/files.ts';
import { runGit } from '../../projects/git.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { ChangedFile, Task } from './tasks.ts';

const TIMEOUT_MS = 10 * MINUTE;
const LARGEST_DIFF = 8 * 1024 * 1024;
const MOST_FILES = 2000;

const IDENTITY = ['-c', 'user.name=Jeeves', '-c', 'user.email=jeeves@localhost'];
const PLAIN_DIFF = ['diff', '--no-renames', '--no-ext-diff', '--no-textconv', '--no-color'];
const STATUSES: Record<string, ChangedFile['status']> = { A: 'added', D: 'removed' };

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

  /**
   * Makes one commit of a round's files. Whatever history the model made in its sandbox stays
   * behind, so a push carries nothing that was not a card's diff, and always moves forward.
   */
  async commit(tree: string, parent: string, message: string): Promise<string> {
    const args = [...IDENTITY, 'commit-tree', '--no-gpg-sign', '-p', parent, tree];
    const commit = (await this.#git(args, message)).trim();
    await this.#git(['update-ref', `refs/fix/${commit}`, commit]);
    return commit;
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

  /** The commits after `base`, up to and with `commit`. */
  async between(base: string, commit: string): Promise<string[]> {
    return (await this.#git(['rev-list', `${base}..${commit}`])).trim().split('\n');
  }

  /** The messages of the commits after `base`, oldest first. */
  async messages(base: string, commit: string): Promise<string> {
    return (await this.#git(['log', '--reverse', '--format=%B', `${base}..${commit}`])).trim();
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

  #git(args: string[], input?: string): Promise<string> {
    return this.#run(['--git-dir', this.repository, ...args], input);
  }

  #run(args: string[], input?: string): Promise<string> {
    return runGit(args, {
      env: this.#workspace.childEnv(),
      cwd: dirname(this.repository),
      input,
      signal: this.#signal,
      timeoutMs: TIMEOUT_MS,
      maxOutputBytes: LARGEST_DIFF,
    });
  }
}
