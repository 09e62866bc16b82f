import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../core/base/errors.ts';
import { makePrivateFolder, writeFileAtomic } from '../core/base/files.ts';
import { isInside, realPathOf } from '../core/base/paths.ts';
import { parseGitUrl } from '../git/url.ts';
import { runGit } from '../git/run.ts';
import type { Project } from '../core/workspace/config.ts';
import type { BridgeContext, Waiting } from './context.ts';
import { cutExcerpt } from '../git/excerpt.ts';
import { holdingLock } from './folders.ts';
import type { Source } from './runtimes/runtime.ts';
import { resolveSubmoduleUrl, submoduleUrls } from '../git/submodule-urls.ts';

const LONGEST_FETCH_MS = 30 * MINUTE;
const REMOTE_RECHECK_MS = MINUTE;
const LARGEST_LISTING = 256 * 1024 * 1024;
const LARGEST_READ = 1024 * 1024;
const DEEPEST_SUBMODULE = 8;

export interface TreeEntry {
  isSubmodule: boolean;
  id: string;
  path: string;
}

/** Where commits can be fetched: a checkout on this machine, a remote, or both. */
interface Origin {
  checkout?: string;
  url?: string;
}

/**
 * A bare repository on the host with the owner's commits of one project, and of its submodules.
 * Sandboxes clone from it, so they need no network, and never see a credential or an ignored file.
 */
export class Mirror {
  readonly path: string;
  readonly #context: BridgeContext;
  #lastFetch: { url: string; commit: string; at: number } | undefined;

  constructor(context: BridgeContext, path: string) {
    this.#context = context;
    this.path = path;
  }

  /** Returns the owner's commit: the checkout's HEAD, or without a checkout, the remote's. */
  async update(project: Project, waiting: Waiting): Promise<string> {
    const checkout = (await this.#checkoutOf(project, waiting))?.top;
    const url = project.gitRemote && this.#locate(project.gitRemote);
    if (!checkout && url) return this.#followRemote(url, waiting);
    if (!checkout) {
      throw new JeevesError(
        'NO_GIT_REMOTE',
        `A sandbox is made from a commit, and ${project.id} has none here. Set its gitRemote` +
          (project.remote ? '.' : `, or commit the files of ${project.projectPath} with git.`),
      );
    }

    const head = await this.#headOf(checkout, waiting);
    return this.has(head) ? head : this.#fetch({ checkout, url }, waiting);
  }

  /** Lets sandboxes be made from an older commit of the owner's. */
  async admit(project: Project, commit: string, waiting: Waiting): Promise<void> {
    if (this.has(commit)) return;
    await this.update(project, waiting);

    const checkout = (await this.#checkoutOf(project, waiting))?.top;
    const url = project.gitRemote && this.#locate(project.gitRemote);
    await holdingLock(`${this.path}.lock`, waiting.signal, () =>
      this.#complete(commit, { checkout, url }, waiting),
    );
  }

  /** What the project's sandboxes get of a commit. `listTree` knows that commit too. */
  async sourceOf(project: Project, commit: string, waiting: Waiting): Promise<Source> {
    const folder = (await this.#checkoutOf(project, waiting))?.folder;
    if (!folder) return { repository: this.path, commit };

    const host = { env: this.#context.workspace.childEnv(), signal: waiting.signal };
    return cutExcerpt({ mirror: this.path, commit, folder }, host);
  }

  has(commit: string): boolean {
    return /^[\da-f]+$/.test(commit) && existsSync(this.#markOf(commit));
  }

  async listTree(commit: string, waiting: Waiting): Promise<TreeEntry[]> {
    const listing = await this.#git(['ls-tree', '-r', '-z', commit], waiting);
    return [...listing.matchAll(/\d+ (\w+) (\w+)\t([^\0]*)\0/g)].map(
      ([, type, id = '', path = '']) => ({ isSubmodule: type === 'commit', id, path }),
    );
  }

  /** The text of these files, one after another. Past 1 MB, the middle is left out. */
  async readFiles(files: TreeEntry[], waiting: Waiting): Promise<string> {
    if (files.length === 0) return '';
    const input = files.map(({ id }) => `${id}\n`).join('');
    return this.#git(['cat-file', '--batch='], waiting, { input, maxOutputBytes: LARGEST_READ });
  }

  /** The checkout that has the project's files, and the folder of it that they are in, if any. */
  async #checkoutOf(
    { remote, projectPath }: Project,
    waiting: Waiting,
  ): Promise<{ top: string; folder?: string } | undefined> {
    if (remote || !existsSync(projectPath)) return undefined;
    if (isInside(realPathOf(this.#context.workspace.stateDir), realPathOf(projectPath))) {
      const message = `${projectPath} is Jeeves's own state, and cannot be a project.`;
      throw new JeevesError('PERMISSION_DENIED', message);
    }
    if (existsSync(join(projectPath, '.git'))) return { top: projectPath };

    // It fails outside a checkout, and for a folder of which nothing is committed.
    const query = ['rev-parse', '--show-toplevel', '--show-prefix', 'HEAD:./'];
    const answer = await this.#git(query, waiting, { checkout: projectPath }).catch(() => '');
    waiting.signal?.throwIfAborted();
    const [top, prefix] = answer.split('\n');
    return top && prefix ? { top, folder: prefix.slice(0, -1) } : undefined;
  }

  #locate(gitRemote: string): string {
    const { localPath } = parseGitUrl(gitRemote);
    return localPath ? this.#context.workspace.resolvePath(localPath) : gitRemote.trim();
  }

  async #headOf(checkout: string, waiting: Waiting): Promise<string> {
    try {
      return (await this.#git(['rev-parse', '--verify', 'HEAD'], waiting, { checkout })).trim();
    } catch (error) {
      if (!messageOf(error).includes('Needed a single revision')) throw error;
      const message = `A sandbox is made from a commit, and ${checkout} has none. Commit first.`;
      throw new JeevesError('NO_GIT_REMOTE', message);
    }
  }

  /** Asks at most once a minute. While the remote is out of reach, its last commit serves. */
  async #followRemote(url: string, waiting: Waiting): Promise<string> {
    const { clock, logger } = this.#context;
    const last = this.#lastFetch;
    const isRecent = last?.url === url && clock.now() - last.at < REMOTE_RECHECK_MS;
    if (isRecent && this.has(last.commit)) return last.commit;

    const commit = await this.#fetch({ url }, waiting).catch(async (error: unknown) => {
      const known = await this.#git(['rev-parse', 'refs/heads/live'], waiting).catch(() => '');
      if (codeOf(error) !== 'GIT_FAILED' || !this.has(known.trim())) throw error;
      logger.warn('A sandbox stays at its last commit, as the remote did not answer', { error });
      return known.trim();
    });
    this.#lastFetch = { url, commit, at: clock.now() };
    return commit;
  }

  #fetch(origin: Origin, waiting: Waiting): Promise<string> {
    return holdingLock(`${this.path}.lock`, waiting.signal, async () => {
      waiting.progress?.('Fetching the latest commit');
      makePrivateFolder(this.path);
      await this.#git(
        ['init', '--quiet', '--bare', '--template=', '--initial-branch=live'],
        waiting,
      );
      await this.#fetchRef(origin.checkout ?? origin.url ?? '', '+HEAD:refs/heads/live', waiting);

      const commit = (await this.#git(['rev-parse', 'refs/heads/live'], waiting)).trim();
      await this.#complete(commit, origin, waiting);
      return commit;
    });
  }

  async #complete(commit: string, origin: Origin, waiting: Waiting): Promise<void> {
    if (this.has(commit)) return;
    await this.#git(['update-ref', `refs/commits/${commit}`, commit], waiting);
    await this.#fetchSubmodules(commit, origin, waiting, 1);
    writeFileAtomic(this.#markOf(commit), '', { flush: false });
  }

  async #fetchSubmodules(
    commit: string,
    parent: Origin,
    waiting: Waiting,
    depth: number,
  ): Promise<void> {
    const tree = await this.listTree(commit, waiting);
    if (depth > DEEPEST_SUBMODULE || !tree.some(({ path }) => path === '.gitmodules')) return;
    const urls = submoduleUrls(
      await this.#git(['config', '--null', '--list', '--blob', `${commit}:.gitmodules`], waiting),
    );

    for (const { id, path } of tree.filter((entry) => entry.isSubmodule && urls.has(entry.path))) {
      const checkout = parent.checkout && join(parent.checkout, path);
      const origin = {
        checkout: checkout && existsSync(join(checkout, '.git')) ? checkout : undefined,
        url: resolveSubmoduleUrl(urls.get(path) ?? '', parent.url),
      };
      await this.#fetchSubmodule(id, path, origin, waiting);
      await this.#fetchSubmodules(id, origin, waiting, depth + 1);
    }
  }

  async #fetchSubmodule(id: string, path: string, origin: Origin, waiting: Waiting): Promise<void> {
    let problem = 'Its URL is a path on this machine, which a repository may not name.';
    for (const from of [origin.checkout, origin.url]) {
      if (!from) continue;
      try {
        return await this.#fetchRef(from, `+${id}:refs/modules/${id}`, waiting, ['--no-tags']);
      } catch (error) {
        waiting.signal?.throwIfAborted();
        problem = messageOf(error);
      }
    }
    throw new JeevesError(
      'BRIDGE_START_FAILED',
      `The submodule ${path} could not be fetched. ${problem} Run \`git submodule update --init ` +
        '--recursive` in the checkout.',
    );
  }

  async #fetchRef(from: string, ref: string, waiting: Waiting, more: string[] = []): Promise<void> {
    const flags = ['--quiet', '--update-shallow', '--no-write-fetch-head', ...more];
    const settings = ['-c', 'gc.autoDetach=false', '-c', 'fetch.unpackLimit=1'];
    await this.#git([...settings, 'fetch', ...flags, '--', from, ref], waiting);
  }

  #git(
    args: string[],
    { signal }: Waiting,
    { checkout, ...more }: { checkout?: string; input?: string; maxOutputBytes?: number } = {},
  ): Promise<string> {
    const place = checkout ? ['-C', checkout] : ['--git-dir', this.path];
    return runGit(['-c', 'safe.bareRepository=explicit', ...place, ...args], {
      env: this.#context.workspace.childEnv(),
      timeoutMs: LONGEST_FETCH_MS,
      maxOutputBytes: LARGEST_LISTING,
      signal,
      ...more,
    });
  }

  /** Exists once a commit and all of its submodules have arrived. */
  #markOf(commit: string): string {
    return join(this.path, 'complete', commit);
  }
}
