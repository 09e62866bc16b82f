// Bridges that have been started by name, and so have a URL. The process that serves one holds a
// lock and writes a record. The record says what should be up: only a probe says what is.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { HOUR, SECOND, sleep, systemClock } from '../base/clock.ts';
import { JeevesError, messageOf } from '../base/errors.ts';
import { readTextFile, writeFileAtomic } from '../base/files.ts';
import { tryLock, type Release } from '../base/locks.ts';
import type { AgentEntry } from '../workspace/schema/config.ts';
import type { ServedBridge } from './bridge-agent.ts';
import { clientOf, HabitatBridgeClient } from './client.ts';
import { recordPath, type BridgeContext, type Waiting } from './context.ts';
import { holdingLock } from './folders.ts';
import { openFrontDoor } from './front-door.ts';
import { sendRequest } from './protocol.ts';
import { remoteBridge } from './runtimes/remote.ts';
import type { Sandboxes } from './sandboxes.ts';

const PROBE_TIMEOUT_MS = 10 * SECOND;
const STOP_GRACE_MS = 30 * SECOND;

export interface Probe {
  /** `stopped` means that none is meant to be up. */
  state: 'up' | 'down' | 'stopped';
  problem?: string;
}

export interface ServeOptions extends Waiting {
  /** Off, the loopback port asks for no token. */
  auth?: boolean;
}

export interface BridgeRecord {
  port: number;
  mcpUrl: string;
  token?: string;
  controlToken: string;
  runtime: string;
  logFile: string;
  notes: string[];
  /** Set when the process serves this bridge and does nothing else. */
  supervisorPid?: number;
}

export class Endpoints {
  readonly #context: BridgeContext;
  readonly #sandboxes: Sandboxes;
  readonly #stops = new Set<() => Promise<void>>();

  constructor(context: BridgeContext, sandboxes: Sandboxes) {
    this.#context = context;
    this.#sandboxes = sandboxes;
  }

  record(project: AgentEntry): BridgeRecord | undefined {
    const text = readTextFile(recordPath(this.#context.workspace, project));
    return text ? (JSON.parse(text) as BridgeRecord) : undefined;
  }

  async probe(project: AgentEntry): Promise<Probe> {
    try {
      if (project.remote) {
        await clientOf(remoteBridge(project, this.#context.workspace), PROBE_TIMEOUT_MS).health();
        return { state: 'up' };
      }
      const record = this.record(project);
      if (!record) return { state: 'stopped' };
      await this.#control(project, record, 'GET');
      return { state: 'up' };
    } catch (error) {
      return { state: 'down', problem: messageOf(error) };
    }
  }

  /** The project's bridge if it answers, else a new one in this process. A dead one is cleared. */
  async serve(
    project: AgentEntry,
    options: ServeOptions & { onEnd?: () => void } = {},
  ): Promise<ServedBridge> {
    if (project.remote) return this.#reachRemote(project);

    const starting = this.#context.workspace.lockPath(`bridge-start.${project.id}`);
    return holdingLock(starting, options.signal, async () => {
      const isUp = (await this.probe(project)).state === 'up';
      const running = isUp ? this.record(project) : undefined;
      const fits = options.auth === undefined || options.auth === Boolean(running?.token);
      if (running && fits) return this.#describe(project, running);

      if (this.record(project)) await this.stop(project);
      return this.#describe(project, await this.#open(project, options));
    });
  }

  /** Stops the project's bridge, whichever process serves it. Returns whether there was one. */
  async stop(project: AgentEntry): Promise<boolean> {
    const record = this.record(project);
    const sandbox = this.#sandboxes.of(project);
    const wasThere = Boolean(record ?? sandbox.session);

    if (record) {
      // Its server may close the port before it has answered.
      await this.#control(project, record, 'DELETE').catch(() => {});
      const release = await this.#takeOver(project, record);
      rmSync(recordPath(this.#context.workspace, project), { force: true });
      release();
    }
    await sandbox.stop();
    return wasThere;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#stops].map((stop) => stop()));
  }

  async #open(
    project: AgentEntry,
    { auth = true, onEnd, ...waiting }: ServeOptions & { onEnd?: () => void },
  ): Promise<BridgeRecord> {
    const path = recordPath(this.#context.workspace, project);
    const release = await this.#takeOver(project, undefined);
    const sandbox = this.#sandboxes.of(project);
    const unpin = sandbox.pin();
    let door: Awaited<ReturnType<typeof openFrontDoor>> | undefined;

    let stopped: Promise<void> | undefined;
    const stop = (): Promise<void> =>
      (stopped ??= (async () => {
        await door?.close();
        unpin();
        await sandbox.stop();
        rmSync(path, { force: true });
        release();
        this.#stops.delete(stop);
        if (door) onEnd?.();
      })());
    this.#stops.add(stop);

    try {
      const { runtime, bridge, log } = await sandbox.use(async (_, session) => session, waiting);
      const token = auth ? randomBytes(24).toString('hex') : undefined;
      const controlToken = randomBytes(24).toString('hex');
      door = await openFrontDoor({
        preferredPort: project.mcpPort,
        token,
        controlToken,
        forward: (body, signal) =>
          sandbox.use((_, now) =>
            sendRequest(now.bridge.endpoint, body, { timeoutMs: 3 * HOUR, signal }),
          ),
        check: async () => {
          if (!sandbox.session) throw new Error('Its sandbox has ended.');
          await sandbox.session.client.health();
        },
        stop: () => void stop(),
      });

      const record: BridgeRecord = {
        port: door.port,
        mcpUrl: `http://localhost:${door.port}/mcp`,
        token,
        controlToken,
        runtime: runtime.name,
        logFile: log.path,
        notes: [...bridge.notes, sandbox.warning ?? []].flat(),
        supervisorPid: onEnd && process.pid,
      };
      writeFileAtomic(path, JSON.stringify(record));
      return record;
    } catch (error) {
      await stop();
      throw error;
    }
  }

  async #reachRemote(project: AgentEntry): Promise<ServedBridge> {
    const bridge = remoteBridge(project, this.#context.workspace);
    const { url, token } = bridge.endpoint;
    const client = clientOf(bridge);
    await client.connect();

    const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
    return {
      mcpUrl: url.href,
      port,
      token,
      client,
      notes: bridge.notes,
      stop: () => bridge.stop(),
    };
  }

  #describe(project: AgentEntry, record: BridgeRecord): ServedBridge {
    const client = new HabitatBridgeClient({ host: '127.0.0.1', ...record });
    return { ...record, client, stop: async () => void (await this.stop(project)) };
  }

  /** Without the lock's holder, the port may be anyone's by now, and so is left alone. */
  async #control(project: AgentEntry, record: BridgeRecord, method: string): Promise<void> {
    const release = tryLock(this.#lockOf(project));
    release?.();
    if (release) throw new Error('The process that served it has ended.');

    const endpoint = {
      url: new URL(`http://127.0.0.1:${record.port}/control`),
      token: record.controlToken,
    };
    const { status, body } = await sendRequest(endpoint, '', {
      method,
      timeoutMs: PROBE_TIMEOUT_MS,
    });
    if (status !== 200) throw new Error(body);
  }

  /** Waits for the lock of a bridge's server. A supervisor that hangs is ended. */
  async #takeOver(project: AgentEntry, record: BridgeRecord | undefined): Promise<Release> {
    let pid = record?.supervisorPid;
    for (let deadline = systemClock.now() + STOP_GRACE_MS; ;) {
      const release = tryLock(this.#lockOf(project));
      if (release) return release;

      if (systemClock.now() > deadline) {
        if (!pid) {
          const message = `Another Jeeves process serves the bridge of ${project.id}. Stop that.`;
          throw new JeevesError('BUSY', message);
        }
        process.kill(pid, 'SIGKILL');
        [pid, deadline] = [undefined, systemClock.now() + STOP_GRACE_MS];
      }
      await sleep(systemClock, 25);
    }
  }

  #lockOf({ id }: AgentEntry): string {
    return this.#context.workspace.lockPath(`bridge.${id}`);
  }
}
