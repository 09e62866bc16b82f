// The remote that a fix is pushed to. What it has is asked of it each time, because the checkout's
// tracking refs say only what it had at some earlier fetch.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { Environment } from '../../core/base/processes.ts';
import { hideCredentials, parseGitUrl } from '../../git/url.ts';
import { runGit } from '../../git/run.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { TaskCommits } from './commits.ts';

const LISTING_MS = MINUTE;
const TRANSFER_MS = 10 * MINUTE;
const LARGEST_LISTING = 64 * 1024 * 1024;

/** The settings that say how a remote is reached. */
const CONNECTION = /^(credential|http|url|ssh|protocol|safe)\.|^core\.(sshcommand|gitproxy)\n/;

export interface Branches {
  /** The commit of each branch, by its name. */
  tips: Map<string, string>;
  defaultBranch?: string;
}

/** The newest commit of some history that the remote has too, and a branch that holds it there. */
export interface Shared {
  commit: string;
  branch: string;
}

/** Git runs as in the owner's checkout, with its keys and credential helpers, and writes nothing there. */
export class Remote {
  readonly #workspace: Workspace;
  readonly #project: Project;
  readonly #commits: TaskCommits;
  readonly #signal: AbortSignal;
  readonly #checkout: string | undefined;

  constructor(workspace: Workspace, project: Project, commits: TaskCommits, signal: AbortSignal) {
    this.#workspace = workspace;
    this.#project = project;
    this.#commits = commits;
    this.#signal = signal;
    const { remote, projectPath } = project;
    this.#checkout = !remote && existsSync(projectPath) ? projectPath : undefined;
  }

  /** The checkout's `origin`, as it is spelled there, unless the project names another remote. */
  async url(): Promise<string> {
    const { id, gitRemote } = this.#project;
    const setting = async (name: string): Promise<string> =>
      (await this.#git(['config', '--default', '', '--get', `remote.origin.${name}`])).trim();

    const origin = await setting('url');
    const isOrigin = !gitRemote || hideCredentials(origin) === hideCredentials(gitRemote);
    const url = isOrigin ? (await setting('pushurl')) || origin : gitRemote;
    if (!url) {
      const message = `${id} has no remote to push to. Set its gitRemote, or take the patch from Diff.`;
      throw new JeevesError('NO_GIT_REMOTE', message);
    }
    // Throws for what is no URL, such as a transport that runs a program.
    parseGitUrl(url);
    return url;
  }

  async branches(): Promise<Branches> {
    const query = ['ls-remote', '--symref', '--', await this.url(), 'HEAD', 'refs/heads/*'];
    const listing = await this.#git(query, { timeoutMs: LISTING_MS });
    const heads = [...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)];
    return {
      tips: new Map(heads.map(([, commit = '', name = '']) => [name, commit])),
      defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1],
    };
  }

  /**
   * Goes by the remote's branch of this name. Where there is none, as for a branch that was never
   * pushed or a detached HEAD, it goes by the branch that has most of the history.
   */
  async shared(
    { tips, defaultBranch }: Branches,
    commit: string,
    ownBranch: string | undefined,
  ): Promise<Shared | undefined> {
    const sharedWith = async (names: string[]): Promise<Shared | undefined> => {
      const wanted = new Map([...tips].filter(([name]) => names.includes(name)));
      await this.#fetch(wanted);
      return this.#commits.forkPoint(commit, wanted, defaultBranch);
    };
    if (ownBranch && tips.has(ownBranch)) return sharedWith([ownBranch]);

    const withDefault = defaultBranch ? await sharedWith([defaultBranch]) : undefined;
    if (withDefault?.commit === commit) return withDefault;
    // Another fix is nothing to build on.
    return sharedWith([...tips.keys()].filter((name) => !name.startsWith('jeeves/fix-')));
  }

  async push(commit: string, branch: string): Promise<void> {
    const objects = JSON.stringify(join(this.#commits.repository, 'objects'));
    const flags = ['--quiet', '--no-follow-tags', '--recurse-submodules=no'];
    await this.#git(['push', ...flags, '--', await this.url(), `${commit}:refs/heads/${branch}`], {
      env: { GIT_ALTERNATE_OBJECT_DIRECTORIES: objects },
    });
  }

  /** Brings the branches that have new commits into the task's repository. */
  async #fetch(tips: Map<string, string>): Promise<void> {
    const missing = await this.#commits.missing([...tips.values()]);
    const refs = [...tips].flatMap(([name, tip]) =>
      missing.has(tip) ? `refs/heads/${name}\n` : [],
    );
    if (refs.length === 0) return;

    const flags = ['--quiet', '--no-tags', '--no-auto-gc', '--recurse-submodules=no', '--stdin'];
    await this.#git(
      ['--git-dir', this.#commits.repository, 'fetch', ...flags, '--', await this.url()],
      { env: await this.#connectionSettings(), input: refs.join('') },
    );
  }

  /** The checkout's settings, as variables that take them to another repository. */
  async #connectionSettings(): Promise<Environment> {
    const settings = (await this.#git(['config', '--list', '--null']))
      .split('\0')
      .filter((setting) => CONNECTION.test(setting));
    const variables = settings.flatMap((setting, index) => {
      const [key, ...value] = setting.split('\n');
      return [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value.length > 0 ? value.join('\n') : 'true'],
      ];
    });
    return {
      ...Object.fromEntries(variables),
      GIT_CONFIG_COUNT: String(settings.length),
      // The list has the owner's global settings already, and a header must not be sent twice.
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_CONFIG_NOSYSTEM: '1',
    };
  }

  #git(
    args: string[],
    { env, ...more }: { env?: Environment; input?: string; timeoutMs?: number } = {},
  ): Promise<string> {
    const { repository } = this.#commits;
    return runGit(this.#checkout ? args : ['--git-dir', repository, ...args], {
      env: { ...this.#workspace.childEnv(), ...env },
      cwd: this.#checkout ?? repository,
      signal: this.#signal,
      timeoutMs: TRANSFER_MS,
      maxOutputBytes: LARGEST_LISTING,
      code: 'PUSH_FAILED',
      ...more,
    });
  }
}
