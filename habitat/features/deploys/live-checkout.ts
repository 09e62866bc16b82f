// All that a deploy does with git in a live checkout, on any machine. It never forces, and git itself
// refuses any move that would overwrite an uncommitted file, an ignored one included.
import { MINUTE } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import type { Project } from '../../core/workspace/config.ts';
import { readHead, type Head } from '../../git/checkout.ts';
import { unlessNo } from '../../git/repository.ts';
import { gitAt, type Git, type GitOptions } from '../../git/run.ts';
import type { Machines } from '../../machines/machines.ts';

const LIMITS = { timeoutMs: 10 * MINUTE, maxOutputBytes: 32 * 1024 * 1024 };
/** In base64, this stays under the 128 KiB that Linux allows a command. */
const PIECE_BYTES = 90_000;
const MOST_NAMED = 8;
const MOST_LISTED = 10_000;

interface Upstream {
  remoteName: string;
  branch: string;
}

export class LiveCheckouts {
  readonly #machines: Machines;
  /** The commands that run just now, by project, which a limited bridge has to be told of. */
  readonly #running = new Set<{ projectId: string; command: string }>();

  constructor(machines: Machines) {
    this.#machines = machines;
    machines.nameCommands(({ id }) =>
      [...this.#running].flatMap(({ projectId, command }) => (projectId === id ? command : [])),
    );
  }

  async of(project: Project, signal: AbortSignal): Promise<LiveCheckout> {
    const files = await this.#machines.filesOf(project);
    return new LiveCheckout(project, files, signal, async (command, options) => {
      const named = { projectId: project.id, command };
      this.#running.add(named);
      return files.run(command, options).finally(() => this.#running.delete(named));
    });
  }
}

export class LiveCheckout {
  readonly files: FileSource;
  readonly #project: Project;
  readonly #signal: AbortSignal;
  readonly #run: FileSource['run'];
  readonly #read: Git<GitOptions>;
  readonly #write: Git<GitOptions>;

  constructor(project: Project, files: FileSource, signal: AbortSignal, run: FileSource['run']) {
    this.files = files;
    this.#project = project;
    this.#signal = signal;
    this.#run = run;
    this.#read = gitAt({ checkout: files, signal, ...LIMITS });
    this.#write = gitAt({ checkout: { run }, mayWrite: true, signal, ...LIMITS });
  }

  async head(): Promise<Head> {
    const head = await readHead(this.files);
    if (head) return head;
    const { id, projectPath } = this.#project;
    const message = `A deploy moves a git checkout, and ${id} has none with a commit in ${projectPath}.`;
    throw new JeevesError('NOT_A_REPOSITORY', message);
  }

  /** The remote and its branch that `branch` follows, if it follows one. */
  async upstreamOf(branch: string | undefined): Promise<Upstream | undefined> {
    if (!branch) return undefined;
    const setting = async (name: string): Promise<string> =>
      (await this.#read(['config', '--default', '', '--get', `branch.${branch}.${name}`])).trim();
    const [remote, merge] = [await setting('remote'), await setting('merge')];
    if (remote === '.') return undefined;
    return {
      remoteName: remote || 'origin',
      branch: merge.replace(/^refs\/heads\//, '') || branch,
    };
  }

  /** Brings the remote's branch here, changing no file, and returns its newest commit. */
  async fetch({ remoteName, branch }: Upstream): Promise<string> {
    const flags = ['--quiet', '--no-tags', '--recurse-submodules=no'];
    await this.#write(['fetch', ...flags, '--', remoteName, `refs/heads/${branch}`]);
    return (await this.#read(['rev-parse', '--verify', 'FETCH_HEAD^{commit}'])).trim();
  }

  /** Undefined when the checkout does not have that commit. */
  async resolve(commit: string): Promise<string | undefined> {
    return (await unlessNo(this.#read(['rev-parse', '--verify', `${commit}^{commit}`])))?.trim();
  }

  async follows(commit: string, ancestor: string): Promise<boolean> {
    return (
      (await unlessNo(this.#read(['merge-base', '--is-ancestor', ancestor, commit]))) !== undefined
    );
  }

  async subjectOf(commit: string): Promise<string> {
    return (await this.#read(['log', '-1', '--format=%s', commit, '--'])).trim();
  }

  /** The commits that `to` has and `from` lacks. */
  async commitsBetween(from: string, to: string): Promise<{ count: number; commits: string[] }> {
    const range = [`${from}..${to}`, '--'];
    const newest = await this.#read(['log', `-${MOST_NAMED}`, '--format=%h %s', ...range]);
    const count = Number(await this.#read(['rev-list', '--count', ...range]));
    return { count, commits: newest.split('\n').flatMap((line) => line.trim() || []) };
  }

  /** The commits that a move from `from` to `to` takes out of the checkout. */
  async commitsLeft(from: string, to: string): Promise<string[]> {
    const listing = await this.#read(['rev-list', `-${MOST_LISTED}`, `${to}..${from}`, '--']);
    return listing.split('\n').filter(Boolean);
  }

  /** HEAD and its ancestors, newest first. */
  async ancestors(most: number): Promise<string[]> {
    return (await this.#read(['rev-list', `-${most}`, 'HEAD', '--'])).trim().split('\n');
  }

  /** Where HEAD has been, newest first, with when it got there. */
  async positions(most: number): Promise<{ commit: string; at: number }[]> {
    const query = [
      'log',
      '--walk-reflogs',
      '--date=unix',
      '--format=%H %gd',
      `-${most}`,
      'HEAD',
      '--',
    ];
    return [...((await unlessNo(this.#read(query))) ?? '').matchAll(/^(\w+) .*@\{(\d+)\}$/gm)].map(
      ([, commit = '', seconds]) => ({ commit, at: Number(seconds) * 1000 }),
    );
  }

  /** From the top of the checkout, as all paths here are. */
  async pathsBetween(from: string, to: string): Promise<string[]> {
    const query = ['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to];
    return (await this.#read(query)).split('\0').filter(Boolean);
  }

  /** The tracked files that are changed, and whatever is in the way of a change to `paths`. */
  async uncommitted(paths: string[]): Promise<{ changed: string[]; inTheWay: string[] }> {
    const flags = ['-z', '--no-renames', '--ignore-submodules=dirty', '--ignored=matching'];
    const listing = await this.#read(['status', '--porcelain', '--untracked-files=all', ...flags]);
    const entries = listing
      .split('\0')
      .flatMap((line) => (line ? { mark: line[0], path: line.slice(3) } : []));

    const wanted = new Set(paths);
    const folders = new Set(paths.flatMap(foldersOf));
    // An ignored folder is listed as a whole. Whether it has the very file is left to git.
    const clashes = (path: string): boolean =>
      wanted.has(path) || folders.has(path) || foldersOf(path).some((folder) => wanted.has(folder));
    return {
      changed: entries.flatMap(({ mark, path }) => (mark === '?' || mark === '!' ? [] : path)),
      inTheWay: entries.map(({ path }) => path).filter(clashes),
    };
  }

  /** Stores a bundle's commits, and changes no branch and no file. */
  async receive(bundle: Buffer): Promise<void> {
    const file = '"$(git rev-parse --absolute-git-dir)/jeeves-incoming.bundle"';
    await this.#shell(`: > ${file}`);
    for (let start = 0; start < bundle.length; start += PIECE_BYTES) {
      const piece = bundle.subarray(start, start + PIECE_BYTES).toString('base64');
      await this.#shell(`printf %s '${piece}' | base64 -d >> ${file}`);
    }
    await this.#shell(`git bundle unbundle ${file} >/dev/null; code=$?; rm -f ${file}; exit $code`);
  }

  /** A bundle of the commits that lead from `base` to HEAD. */
  async bundleSince(base: string): Promise<Buffer> {
    return Buffer.from(
      await this.#shell(`git bundle create --quiet - ${base}..HEAD | base64`),
      'base64',
    );
  }

  async fastForward(to: string): Promise<void> {
    await this.#write([
      'merge',
      '--quiet',
      '--ff-only',
      '--no-autostash',
      '--no-overwrite-ignore',
      to,
    ]);
  }

  /** Unlike a reset, this keeps what is staged. */
  async goBack({ branch }: Head, to: string): Promise<void> {
    const flags = ['--quiet', '--no-overwrite-ignore', '--no-recurse-submodules'];
    await this.#write(['checkout', ...flags, ...(branch ? ['-B', branch] : ['--detach']), to]);
  }

  /** Gives a commit a name, so that git does not collect it. */
  async keep(commit: string, ref: string): Promise<void> {
    await this.#write(['update-ref', ref, commit]);
  }

  /** Copies the changes to tracked files under `ref`, and touches no file. False if there are none. */
  async copyChanges(ref: string): Promise<boolean> {
    const identity = ['-c', 'user.name=Jeeves', '-c', 'user.email=jeeves@localhost'];
    const copy = (await this.#write([...identity, 'stash', 'create'])).trim();
    if (copy) await this.keep(copy, ref);
    return copy !== '';
  }

  /** How many commits `from` has that neither `to` nor any remote has. */
  async countUnpushed(from: string, to: string): Promise<number> {
    return Number(await this.#read(['rev-list', '--count', from, '--not', to, '--remotes', '--']));
  }

  async #shell(command: string): Promise<string> {
    const { stdout, stderr, exitCode, truncated } = await this.#run(command, {
      ...LIMITS,
      signal: this.#signal,
    });
    if (exitCode === 0 && !truncated) return stdout;
    const cause = truncated ? 'they are over 20 MB. Push them first.' : stderr.trim().slice(-300);
    throw new JeevesError('GIT_FAILED', `The commits could not be copied: ${cause}`);
  }
}

/** `a/b/c` gives `a` and `a/b`. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
