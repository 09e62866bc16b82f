// Dagger's SDK runs in a process of its own. It is large, reads its settings from the environment,
// and cannot be aborted, so ending that process is the one sure way to let go of it.
import { fork, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { formatDuration, MINUTE, SECOND, sleep, systemClock } from '../../../core/base/clock.ts';
import { withDeadline } from '../../../core/base/deadline.ts';
import { codeOf, JeevesError, messageOf } from '../../../core/base/errors.ts';
import { readTextFile, writeFileAtomic } from '../../../core/base/files.ts';
import { killGroup, runProcess } from '../../../core/base/processes.ts';
import type { Workspace } from '../../../core/workspace/workspace.ts';
import { clientOf, type HabitatBridgeClient } from '../../../machines/bridge-client.ts';
import { programPath, type SandboxContext } from '../../context.ts';
import {
  PATHS,
  type Report,
  type RunningBridge,
  type Runtime,
  type SandboxSpec,
} from '../runtime.ts';
import type { BuildRequest, WorkerMessage } from './pipeline.ts';

const LONGEST_SILENCE_MS = 30 * MINUTE;
const LONGEST_POLL_MS = MINUTE;
const STOP_GRACE_MS = 20 * SECOND;

const ENGINE_VARIABLES = ['DAGGER_SESSION_PORT', '_EXPERIMENTAL_DAGGER_RUNNER_HOST'];

/** Sandboxes that are containers on a Dagger engine, here or elsewhere. */
export const dagger: Runtime = {
  name: 'dagger',
  isolatesNetwork: false,
  program: 'docker',
  variables: [...ENGINE_VARIABLES, 'DAGGER_SESSION_TOKEN', '_EXPERIMENTAL_DAGGER_CLI_BIN'],
  mark: 'volume',
  isSetUp: hasEngine,
  check,
  start,
  describeFiles: (mark) =>
    `Its files stay on the Dagger engine, in the cache volume that ${mark} names.`,
};

function hasEngine(workspace: Workspace): boolean {
  return ENGINE_VARIABLES.some((name) => workspace.env(name));
}

/** An owner who asks for Dagger may have an engine that needs no Docker, so that is not checked. */
async function check(workspace: Workspace): Promise<void> {
  if (hasEngine(workspace) || workspace.config.current().bridgeRuntime === dagger.name) return;

  const options = { env: workspace.childEnv(), timeoutMs: 10 * SECOND };
  const result = await runProcess('docker', ['version'], options).catch(() => undefined);
  if (result?.exitCode !== 0) throw new Error('Start Docker, so that Dagger can host the sandbox.');
}

async function start(
  { workspace }: SandboxContext,
  spec: SandboxSpec,
  report: Report,
): Promise<RunningBridge> {
  const token = randomBytes(32).toString('hex');
  const request = { spec, token, volume: volumeOf(spec) };
  const sent = spec.source ? await listFiles(spec.source.repository) : new Map<string, string>();
  const { worker, ended, stop } = startWorker(workspace);

  try {
    const address = await build(worker, request, report);
    const endpoint = { url: new URL(`http://${address}/mcp`), token };
    await pollUntilReady(clientOf({ endpoint }, 5 * SECOND), report);

    return {
      endpoint,
      notes: ['On Dagger a sandbox always has the network, private addresses included.'],
      ended,
      stop,
      showNewCommits: () =>
        sendChanges(clientOf({ endpoint }), spec.source?.repository ?? '', sent),
    };
  } catch (error) {
    await stop();
    const hasTimedOut = codeOf(error) === 'TIMEOUT' && !report.signal?.aborted;
    throw hasTimedOut ? new JeevesError('BRIDGE_START_FAILED', messageOf(error)) : error;
  }
}

function startWorker(
  workspace: Workspace,
): { worker: ChildProcess } & Pick<RunningBridge, 'ended' | 'stop'> {
  const settings = dagger.variables.map((name) => [name, workspace.env(name)]);
  const worker = fork(programPath('dagger-worker'), {
    env: { ...workspace.childEnv(), ...Object.fromEntries(settings) },
    cwd: workspace.stateDir,
    execArgv: [],
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const ended = new Promise<void>((resolve) =>
    worker.on('exit', resolve).on('error', () => resolve()),
  );
  void ended.then(() => killGroup(worker.pid));

  const stop = async (): Promise<void> => {
    if (worker.connected) worker.disconnect();
    const grace = { clock: systemClock, ms: STOP_GRACE_MS };
    await withDeadline(grace, () => ended).catch(() => killGroup(worker.pid));
    await ended;
  };
  return { worker, ended, stop };
}

/** Has the worker build the sandbox. Returns the address of its bridge. */
function build(worker: ChildProcess, request: BuildRequest, report: Report): Promise<string> {
  const message = `Dagger said nothing for ${formatDuration(LONGEST_SILENCE_MS)}. Check its engine.`;
  const silence = { clock: systemClock, ms: LONGEST_SILENCE_MS, signal: report.signal, message };

  return withDeadline(silence, (_, restart) => {
    const { promise, resolve, reject } = Promise.withResolvers<string>();
    const fail = (text: string): void => reject(new JeevesError('BRIDGE_START_FAILED', text));

    for (const output of [worker.stdout, worker.stderr]) {
      output?.setEncoding('utf8').on('data', restart).on('data', report.log);
    }
    worker.on('message', (said: WorkerMessage) => {
      restart();
      if ('progress' in said) report.progress?.(said.progress);
      else if ('address' in said) resolve(said.address);
      else fail(said.failure);
    });
    for (const event of ['exit', 'error']) {
      worker.on(event, () => fail("Dagger's session ended early. The bridge's log says more."));
    }
    worker.send(request);
    return promise;
  });
}

/** Names the cache volume with a sandbox's files. Deleting its folder leads to a new, empty one. */
function volumeOf({ folder, persistent }: SandboxSpec): string | undefined {
  const path = join(folder, dagger.mark);
  const name = readTextFile(path) ?? `jeeves-${randomBytes(12).toString('hex')}`;
  writeFileAtomic(path, name);
  return persistent ? name : undefined;
}

async function pollUntilReady(client: HabitatBridgeClient, { signal }: Report): Promise<void> {
  let problem: unknown;
  await withDeadline({ clock: systemClock, ms: LONGEST_POLL_MS, signal }, async (deadline) => {
    for (;;) {
      try {
        return await client.connect();
      } catch (error) {
        problem = error;
        await sleep(systemClock, 100, deadline);
      }
    }
  }).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw new JeevesError('BRIDGE_START_FAILED', messageOf(problem ?? error), { cause: problem });
  });
}

/** A container holds a copy of the host's repository, so new files are sent after it. */
async function sendChanges(
  client: HabitatBridgeClient,
  repository: string,
  sent: Map<string, string>,
): Promise<void> {
  for (const [path, stamp] of await listFiles(repository)) {
    if (sent.get(path) === stamp) continue;
    await client.writeFile(`${PATHS.source}/${path}`, await readFile(join(repository, path)));
    sent.set(path, stamp);
  }
}

/** Each plain file under a folder, with a stamp that changes when it does. Links are left out. */
async function listFiles(folder: string): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const path = join(entry.parentPath, entry.name);
    const { size, mtimeMs } = await stat(path);
    files.set(relative(folder, path), `${size}:${mtimeMs}`);
  }
  return files;
}
