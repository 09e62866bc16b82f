// Bridges that have been started by name, and so have a URL.
import { randomBytes } from 'node:crypto';
import { HOUR } from '../core/base/clock.ts';
import { JeevesError, messageOf } from '../core/base/errors.ts';
import type { Project } from '../core/workspace/config.ts';
import type { ServedBridge } from './bridge-agent.ts';
import { clientOf, HabitatBridgeClient } from '../machines/bridge-client.ts';
import type { BridgeContext, ServeOptions } from './context.ts';
import { holdingLock } from './folders.ts';
import { openFrontDoor } from './front-door.ts';
import { sendRequest } from '../machines/bridge-protocol.ts';
import { PROBE_TIMEOUT_MS, Registration, type BridgeRecord } from './registration.ts';
import { remoteBridge } from './runtimes/remote.ts';
import type { Sandboxes } from './sandboxes.ts';
import { startSupervisor } from './supervision.ts';

export interface Probe {
  /** `stopped` means that none is meant to be up. */
  state: 'up' | 'down' | 'stopped';
  problem?: string;
}

const STATUS_OF = { up: 'running', down: 'down', stopped: 'stopped' } as const;

export interface BridgeSummary {
  agentId: string;
  status: 'running' | 'down' | 'stopped';
  problem?: string;
  runtime?: string;
  /** A bridge that was started on demand has neither a port nor a URL. */
  port?: number;
  mcpUrl?: string;
  logFile?: string;
}

export class Endpoints {
  readonly #context: BridgeContext;
  readonly #sandboxes: Sandboxes;
  readonly #stops = new Set<() => Promise<void>>();

  constructor(context: BridgeContext, sandboxes: Sandboxes) {
    this.#context = context;
    this.#sandboxes = sandboxes;
  }

  record(project: Project): BridgeRecord | undefined {
    return new Registration(this.#context.workspace, project).read();
  }

  async probe(project: Project): Promise<Probe> {
    try {
      if (project.remote) {
        await clientOf(remoteBridge(project, this.#context.workspace), PROBE_TIMEOUT_MS).health();
        return { state: 'up' };
      }
      const registration = new Registration(this.#context.workspace, project);
      if (!registration.read()) return { state: 'stopped' };
      await registration.check();
      return { state: 'up' };
    } catch (error) {
      return { state: 'down', problem: messageOf(error) };
    }
  }

  /** The project's bridge if it answers, else a new one in this process. A dead one is cleared. */
  async serve(
    project: Project,
    options: ServeOptions & { onEnd?: () => void } = {},
  ): Promise<ServedBridge> {
    if (project.remote) return this.#reachRemote(project);

    const starting = this.#context.workspace.lockPath(`bridge-start.${project.id}`);
    return holdingLock(starting, options.signal, async () => {
      const running = await this.#findRunning(project, options);
      if (running) return this.#describe(project, running);

      if (this.record(project)) await this.stop(project);
      return this.#describe(project, await this.#open(project, options));
    });
  }

  /** Like `serve`, but a new bridge gets a process of its own, and outlasts this one. */
  async serveDetached(
    project: Project,
    options: ServeOptions,
  ): Promise<ServedBridge & { wasRunning: boolean }> {
    if (project.remote) return { ...(await this.#reachRemote(project)), wasRunning: true };

    const running = await this.#findRunning(project, options);
    if (!running) await startSupervisor(this.#context.workspace, project, options);
    const record = running ?? this.record(project);
    if (!record) throw new JeevesError('BRIDGE_START_FAILED', 'The bridge was stopped at once.');
    return { ...this.#describe(project, record), wasRunning: Boolean(running) };
  }

  /** Probes each project's bridge that is meant to be up, and finds those started on demand here. */
  async list(projects: Project[]): Promise<BridgeSummary[]> {
    return Promise.all(projects.map((project) => this.summarise(project)));
  }

  async summarise(project: Project): Promise<BridgeSummary> {
    const { state, problem } = await this.probe(project);
    const summary = { agentId: project.id, status: STATUS_OF[state], problem };
    if (project.remote) return { ...summary, runtime: 'remote', mcpUrl: project.remote.url };

    const record = this.record(project);
    if (record) {
      const { port, mcpUrl, runtime, logFile } = record;
      return { ...summary, runtime, port, mcpUrl, logFile };
    }
    const { session } = this.#sandboxes.of(project);
    if (!session) return summary;
    return {
      ...summary,
      status: 'running',
      runtime: session.runtime.name,
      logFile: session.log.path,
    };
  }

  /** A client of the bridge that the project has now, if it has one. */
  clientOf(project: Project): HabitatBridgeClient | undefined {
    if (project.remote) return clientOf(remoteBridge(project, this.#context.workspace));
    const record = this.record(project);
    return record
      ? this.#describe(project, record).client
      : this.#sandboxes.of(project).session?.client;
  }

  /** Stops the project's bridge, whichever process serves it. Returns whether there was one. */
  async stop(project: Project): Promise<boolean> {
    const record = this.record(project);
    const sandbox = this.#sandboxes.of(project);
    const wasThere = Boolean(record ?? sandbox.session);

    if (record) await new Registration(this.#context.workspace, project).evict();
    await sandbox.stop();
    return wasThere;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#stops].map((stop) => stop()));
  }

  async #findRunning(project: Project, { auth }: ServeOptions): Promise<BridgeRecord | undefined> {
    const record = (await this.probe(project)).state === 'up' ? this.record(project) : undefined;
    return auth === undefined || auth === Boolean(record?.token) ? record : undefined;
  }

  async #open(
    project: Project,
    { auth = true, onEnd, ...waiting }: ServeOptions & { onEnd?: () => void },
  ): Promise<BridgeRecord> {
    const registration = new Registration(this.#context.workspace, project);
    const release = await registration.claim();
    const sandbox = this.#sandboxes.of(project);
    const unpin = sandbox.pin();
    let door: Awaited<ReturnType<typeof openFrontDoor>> | undefined;

    let stopped: Promise<void> | undefined;
    const stop = (): Promise<void> =>
      (stopped ??= (async () => {
        await door?.close();
        unpin();
        await sandbox.stop();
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
      registration.write(record);
      return record;
    } catch (error) {
      await stop();
      throw error;
    }
  }

  async #reachRemote(project: Project): Promise<ServedBridge> {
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

  #describe(project: Project, record: BridgeRecord): ServedBridge {
    const client = new HabitatBridgeClient({ host: '127.0.0.1', ...record });
    return { ...record, client, stop: () => this.stop(project).then(() => {}) };
  }
}
