import { randomBytes } from 'node:crypto';
import { HOUR } from '../../core/base/clock.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { holdingLock } from '../../core/base/locks.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { HabitatBridgeClient } from '../../machines/bridge-client.ts';
import { sendRequest } from '../../machines/bridge-protocol.ts';
import type { Sandbox } from '../sandbox.ts';
import { openFrontDoor, type FrontDoor } from './front-door.ts';
import {
  summaryOf,
  type BridgeSummary,
  type Probe,
  type ProjectBridge,
  type ServedBridge,
  type ServeOptions,
} from './project-bridge.ts';
import { Registration, type BridgeRecord } from './registration.ts';
import { startSupervisor } from './supervision.ts';

/** The bridge of a project's own sandbox. Serving it gives it a loopback port, and keeps it up. */
export class SandboxBridge implements ProjectBridge {
  readonly sandbox: Sandbox;
  readonly #workspace: Workspace;
  readonly #project: Project;
  readonly #registration: Registration;
  readonly #stops: Set<() => Promise<void>>;

  /** While this process serves the bridge, `stops` holds the function that stops it. */
  constructor(
    workspace: Workspace,
    project: Project,
    sandbox: Sandbox,
    stops: Set<() => Promise<void>>,
  ) {
    this.sandbox = sandbox;
    this.#workspace = workspace;
    this.#project = project;
    this.#registration = new Registration(workspace, project);
    this.#stops = stops;
  }

  async probe(): Promise<Probe> {
    try {
      if (!this.#registration.read()) return { state: 'stopped' };
      await this.#registration.check();
      return { state: 'up' };
    } catch (error) {
      return { state: 'down', problem: messageOf(error) };
    }
  }

  async summarise(): Promise<BridgeSummary> {
    const summary = summaryOf(this.#project.id, await this.probe());
    const record = this.#registration.read();
    if (record) {
      const { port, mcpUrl, runtime, logFile } = record;
      return { ...summary, runtime, port, mcpUrl, logFile };
    }
    if (!this.sandbox.currentRun) return summary;
    const { runtime, log } = this.sandbox.currentRun;
    return { ...summary, status: 'running', runtime: runtime.name, logFile: log.path };
  }

  client(): HabitatBridgeClient | undefined {
    const record = this.#registration.read();
    return record ? this.#describe(record).client : this.sandbox.currentRun?.client;
  }

  serve(options: ServeOptions = {}): Promise<ServedBridge> {
    const starting = this.#workspace.lockPath(`bridge-start.${this.#project.id}`);
    return holdingLock(starting, options.signal, async () => {
      const running = await this.#findRunning(options);
      if (running) return this.#describe(running);

      if (this.#registration.read()) await this.stop();
      return this.#describe(await this.#open(options));
    });
  }

  async serveDetached(options: ServeOptions): Promise<ServedBridge & { wasRunning: boolean }> {
    const running = await this.#findRunning(options);
    if (!running) await startSupervisor(this.#workspace, this.#project, options);
    const record = running ?? this.#registration.read();
    if (!record) throw new JeevesError('BRIDGE_START_FAILED', 'The bridge was stopped at once.');
    return { ...this.#describe(record), wasRunning: Boolean(running) };
  }

  /** Returns whether it was running. */
  async stop(): Promise<boolean> {
    const record = this.#registration.read();
    const wasRunning = Boolean(record ?? this.sandbox.currentRun);

    if (record) await this.#registration.evict();
    await this.sandbox.stop();
    return wasRunning;
  }

  async #findRunning({ auth }: ServeOptions): Promise<BridgeRecord | undefined> {
    const record = (await this.probe()).state === 'up' ? this.#registration.read() : undefined;
    return auth === undefined || auth === Boolean(record?.token) ? record : undefined;
  }

  async #open({ auth = true, onEnd, ...waiting }: ServeOptions): Promise<BridgeRecord> {
    const { sandbox } = this;
    const release = await this.#registration.claim();
    const unpin = sandbox.pin();
    let door: FrontDoor | undefined;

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
      const { runtime, bridge, log } = await sandbox.use(async (_, run) => run, waiting);
      const token = auth ? randomBytes(24).toString('hex') : undefined;
      const controlToken = randomBytes(24).toString('hex');
      door = await openFrontDoor({
        preferredPort: this.#project.mcpPort,
        token,
        controlToken,
        forward: (body, signal) =>
          sandbox.use((_, run) =>
            sendRequest(run.bridge.endpoint, body, { timeoutMs: 3 * HOUR, signal }),
          ),
        check: async () => {
          if (!sandbox.currentRun) throw new Error('Its sandbox has ended.');
          await sandbox.currentRun.client.health();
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
      this.#registration.write(record);
      return record;
    } catch (error) {
      await stop();
      throw error;
    }
  }

  #describe(record: BridgeRecord): ServedBridge {
    const client = new HabitatBridgeClient({ host: '127.0.0.1', ...record });
    return { ...record, client, stop: () => this.stop().then(() => {}) };
  }
}
