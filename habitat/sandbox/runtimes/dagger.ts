// Dagger's SDK runs in a process of its own. It is large, reads its settings from the environment,
// and cannot be aborted, so ending that process is the one sure way to let go of it.
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  formatDuration,
  MINUTE,
  SECOND,
  sleep,
  systemClock,
  unlessAborted,
} from '../../core/base/clock.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { readTextFile, writeFileAtomic } from '../../core/base/files.ts';
import { killGroup } from '../../core/base/processes.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { clientOf, type HabitatBridgeClient } from '../../machines/bridge-client.ts';
import { DAGGER_VARIABLES, programPath } from '../context.ts';
import { listFiles } from '../copying.ts';
import type { BuildRequest, WorkerMessage } from './dagger-pipeline.ts';
import {
  PATHS,
  type Report,
  type RunningBridge,
  type Runtime,
  type SandboxSpec,
} from './runtime.ts';

const LONGEST_SILENCE_MS = 30 * MINUTE;
const LONGEST_POLL_MS = MINUTE;
const STOP_GRACE_MS = 20 * SECOND;

/** Sandboxes that are containers on a Dagger engine, here or elsewhere. */
export class DaggerRuntime implements Runtime {
  readonly name = 'dagger';
  readonly isolatesNetwork = false;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  async start(spec: SandboxSpec, report: Report): Promise<RunningBridge> {
    const token = randomBytes(32).toString('hex');
    const sent = spec.source ? await listFiles(spec.source.repository) : new Map<string, string>();
    const worker = this.#startWorker({ spec, token, volume: volumeOf(spec) }, report);

    try {
      const address = await unlessAborted(worker.address, report.signal);
      const endpoint = { url: new URL(`http://${address}/mcp`), token };
      const client = clientOf({ endpoint });
      await pollUntilReady(clientOf({ endpoint }, 5 * SECOND), report);

      return {
        endpoint,
        notes: ['On Dagger a sandbox always has the network, private addresses included.'],
        ended: worker.ended,
        stop: worker.stop,
        showNewCommits: () => sendChanges(client, spec.source?.repository ?? '', sent),
      };
    } catch (error) {
      await worker.stop();
      throw error;
    }
  }

  #startWorker(request: BuildRequest, report: Report) {
    const settings = DAGGER_VARIABLES.map((name) => [name, this.#workspace.env(name)]);
    const child = fork(programPath('sandbox/runtimes/dagger-worker'), {
      env: { ...this.#workspace.childEnv(), ...Object.fromEntries(settings) },
      cwd: this.#workspace.stateDir,
      execArgv: [],
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    const ended = new Promise<void>((resolve) =>
      child.on('exit', resolve).on('error', () => resolve()),
    );
    void ended.then(() => killGroup(child.pid));

    const address = new Promise<string>((resolve, reject) => {
      const fail = (message: string): void =>
        reject(new JeevesError('BRIDGE_START_FAILED', message));
      const silence = setTimeout(() => {
        fail(`Dagger said nothing for ${formatDuration(LONGEST_SILENCE_MS)}. Check its engine.`);
      }, LONGEST_SILENCE_MS).unref();

      for (const output of [child.stdout, child.stderr]) {
        output?.setEncoding('utf8').on('data', (text: string) => {
          silence.refresh();
          report.log(text);
        });
      }
      child.on('message', (message: WorkerMessage) => {
        silence.refresh();
        if ('progress' in message) report.progress?.(message.progress);
        else if ('address' in message) resolve(message.address);
        else fail(message.failure);
      });
      void ended.then(() => {
        clearTimeout(silence);
        fail("Dagger's session ended early. The bridge's log says more.");
      });
    });
    child.send(request);

    const stop = async (): Promise<void> => {
      if (child.connected) child.disconnect();
      const impatience = setTimeout(() => killGroup(child.pid), STOP_GRACE_MS);
      await ended;
      clearTimeout(impatience);
    };
    return { address, ended, stop };
  }
}

/** Names the cache volume with a sandbox's files. Deleting its folder leads to a new, empty one. */
function volumeOf({ folder, persistent }: SandboxSpec): string | undefined {
  const path = join(folder, 'volume');
  const name = readTextFile(path) ?? `jeeves-${randomBytes(12).toString('hex')}`;
  writeFileAtomic(path, name);
  return persistent ? name : undefined;
}

async function pollUntilReady(client: HabitatBridgeClient, { signal }: Report): Promise<void> {
  const deadline = systemClock.now() + LONGEST_POLL_MS;
  for (;;) {
    try {
      return await client.connect();
    } catch (error) {
      if (systemClock.now() > deadline) {
        throw new JeevesError('BRIDGE_START_FAILED', messageOf(error), { cause: error });
      }
      await sleep(systemClock, 100, signal);
    }
  }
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
