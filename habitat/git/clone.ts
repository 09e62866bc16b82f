import { mkdtemp, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pathspec, simpleGit } from 'simple-git';
import { formatDuration, MINUTE, SECOND } from '../core/base/clock.ts';
import { explainStorageError, JeevesError, messageOf } from '../core/base/errors.ts';
import { makePrivateFolder } from '../core/base/files.ts';
import type { Environment } from '../core/base/processes.ts';
import { explainGitFailure, gitEnvironment, NO_HOOKS, runGit } from './run.ts';
import { parseGitUrl } from './url.ts';

export interface CloneOptions {
  /** The owner's environment: `workspace.childEnv()`. */
  env: Environment;
  signal?: AbortSignal;
  /** Called with a phrase such as "receiving 40%". */
  onProgress?: (phrase: string) => void;
  depth?: number;
  /** How long git may say nothing before it is stopped. */
  silenceMs?: number;
}

const PROGRESS = /(Receiving|Resolving|Updating) \w+: +(\d+%)/g;
const LONGEST_SILENCE_MS = 90 * SECOND;
const LONGEST_CLONE_MS = 30 * MINUTE;

/** Clones into a folder that does not exist yet. It appears whole or not at all. */
export async function cloneRepository(
  gitUrl: string,
  folder: string,
  options: CloneOptions,
): Promise<void> {
  const { url } = parseGitUrl(gitUrl);
  makePrivateFolder(dirname(folder));

  let scratch: string | undefined;
  try {
    await clearDrafts(dirname(folder));
    scratch = await mkdtemp(join(dirname(folder), `.${basename(folder)}.cloning-`));
    const draft = join(scratch, 'checkout');
    await download(gitUrl.trim(), draft, options);

    // Credentials in the URL serve this one clone, and are not kept.
    if (url !== gitUrl.trim()) {
      await runGit(['remote', 'set-url', 'origin', url], { env: options.env, cwd: draft });
    }
    await rename(draft, folder);
  } catch (error) {
    throw explainStorageError(error, folder);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A draft that is older than any clone may run belongs to a process that was killed. */
async function clearDrafts(parent: string): Promise<void> {
  for (const name of (await readdir(parent)).filter((entry) => /^\..+\.cloning-/.test(entry))) {
    const path = join(parent, name);
    const stats = await stat(path).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > 2 * LONGEST_CLONE_MS) {
      await rm(path, { recursive: true, force: true });
    }
  }
}

async function download(url: string, folder: string, options: CloneOptions): Promise<void> {
  const { signal, onProgress, depth, silenceMs = LONGEST_SILENCE_MS } = options;
  const env = await withBatchSsh(gitEnvironment(options.env));
  const deadline = AbortSignal.timeout(LONGEST_CLONE_MS);
  const pipes: NodeJS.ReadableStream[] = [];

  // The library guards against settings from strangers. These are all the owner's or our own.
  const git = simpleGit({
    baseDir: dirname(folder),
    strict: true,
    config: NO_HOOKS,
    allowConfig: ['*'],
    allowEnvironment: Object.keys(env),
    abort: signal ? AbortSignal.any([signal, deadline]) : deadline,
    timeout: { block: silenceMs },
    // Left to itself, the library takes a failure that printed nothing for a success.
    errors: (error, { exitCode }) => error ?? (exitCode ? Buffer.from(`exit ${exitCode}`) : error),
  })
    .env(env)
    .outputHandler((_command, stdout, stderr) => {
      pipes.push(stdout, stderr);
      // The library's own parser sees only the oldest figure of those that arrive together.
      stderr.on('data', (chunk: Buffer) => {
        const [, stage, percent] = [...chunk.toString().matchAll(PROGRESS)].at(-1) ?? [];
        if (stage) onProgress?.(`${stage.toLowerCase()} ${percent}`);
      });
    });

  const flags = ['--progress', '--origin=origin', '--no-hardlinks'];
  if (depth) flags.push(`--depth=${depth}`);
  try {
    await git.raw(['clone', ...flags, pathspec(url, folder)]);
  } catch (error) {
    signal?.throwIfAborted();
    if (deadline.aborted) throw tooSlow(`took over ${formatDuration(LONGEST_CLONE_MS)}`);
    if (messageOf(error).includes('block timeout')) {
      throw tooSlow(`got no answer for ${formatDuration(silenceMs)}`);
    }
    throw explainGitFailure(messageOf(error), 'CLONE_FAILED');
  } finally {
    // A helper of git's that is still waiting on the network must not keep Jeeves from exiting.
    for (const pipe of pipes) (pipe as Readable).destroy();
  }
}

/** An ssh older than 8.4 would still ask on the terminal. The owner's own ssh command is kept. */
async function withBatchSsh(env: Environment): Promise<Environment> {
  const query = ['config', '--default', '', '--get', 'core.sshCommand'];
  // If git cannot even do this, the clone will say why.
  const configured = await runGit(query, { env, cwd: '/' }).catch(() => '');
  if (env.GIT_SSH_COMMAND || env.GIT_SSH || configured.trim()) return env;
  return { ...env, GIT_SSH_COMMAND: 'ssh -o BatchMode=yes -o ConnectTimeout=30' };
}

function tooSlow(what: string): JeevesError {
  const remedy = 'Check the network, or clone it on the machine and use `jeeves agent add`.';
  return new JeevesError('CLONE_FAILED', `The clone ${what} and was stopped. ${remedy}`);
}
