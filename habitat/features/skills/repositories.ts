// A repository of skills is fetched once. Its text goes into the prompt, so it changes only when
// the owner sends /skills_update.
import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { MINUTE, type Clock } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { shortHash } from '../../core/base/hash.ts';
import { KeyedQueue } from '../../core/base/locks.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { cloneRepository } from '../../git/clone.ts';
import { parseGitUrl, repositoryName } from '../../git/url.ts';

const GITHUB_SHORTHAND = /^[A-Za-z\d][\w-]*\/[\w.-]+$/;
const FETCH_MS = MINUTE;
const RETRY_AFTER_MS = 60 * MINUTE;

/** The local copies of the repositories under `skillsFromGit`. */
export class SkillRepositories {
  readonly #clock: Clock;
  readonly #workspace: Workspace;
  readonly #queue = new KeyedQueue();
  /** Failures are remembered, so that a repository that is down does not hold up every turn. */
  readonly #failures = new Map<string, { error: unknown; at: number }>();

  constructor({ clock, workspace }: { clock: Clock; workspace: Workspace }) {
    this.#clock = clock;
    this.#workspace = workspace;
  }

  has(entry: string): boolean {
    return existsSync(this.#folderOf(entry));
  }

  /** The folder of a repository's copy, which is fetched if there is none. */
  open(entry: string): Promise<string> {
    return this.#queue.run(entry, async () => {
      const folder = this.#folderOf(entry);
      if (existsSync(folder)) return folder;

      const failure = this.#failures.get(entry);
      if (failure && this.#clock.monotonic() - failure.at < RETRY_AFTER_MS) throw failure.error;
      await this.#fetch(entry, folder);
      return folder;
    });
  }

  /** Replaces the copy with the repository as it is now. On a failure the old copy stays. */
  update(entry: string, signal: AbortSignal): Promise<void> {
    return this.#queue.run(entry, async () => {
      const folder = this.#folderOf(entry);
      const draft = `${folder}.new`;
      await rm(draft, { recursive: true, force: true });
      await this.#fetch(entry, draft, signal);
      await rm(folder, { recursive: true, force: true });
      await rename(draft, folder);
    });
  }

  async #fetch(entry: string, folder: string, signal?: AbortSignal): Promise<void> {
    const url = gitUrlOf(entry, this.#workspace);
    const env = this.#workspace.childEnv();
    try {
      await withDeadline({ clock: this.#clock, ms: FETCH_MS, signal }, (deadline) =>
        cloneRepository(url, folder, { env, depth: 1, signal: deadline }),
      );
      this.#failures.delete(entry);
    } catch (error) {
      // Another Jeeves process fetched it in the meantime.
      if (existsSync(folder)) return;
      this.#failures.set(entry, { error, at: this.#clock.monotonic() });
      throw error;
    }
  }

  #folderOf(entry: string): string {
    const { url } = parseGitUrl(gitUrlOf(entry, this.#workspace));
    const name = repositoryName(url).replace(/[^\w-]/g, '-');
    const cache = this.#workspace.resolvePath(this.#workspace.config.current().skillsCacheDir);
    return join(cache, '.skills', `${name}-${shortHash(url, 8)}`);
  }
}

export function gitUrlOf(entry: string, workspace: Pick<Workspace, 'resolvePath'>): string {
  if (GITHUB_SHORTHAND.test(entry)) return `https://github.com/${entry}`;
  return /^[.~]/.test(entry) ? workspace.resolvePath(entry) : entry;
}
