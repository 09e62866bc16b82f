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

/**
 * The bridge of a project's own sandbox. Serving it gives it a loopback port, and keeps it up. While
 * this process does so, `stops` holds the function that ends it.
 */
export function sandboxBridge(
  workspace: Workspace,
  project: Project,
  sandbox: Sandbox,
  stops: Set<() => Promise<void>>,
): ProjectBridge {
  const registration = new Registration(workspace, project);

  async function probe(): Promise<Probe> {
    try {
      if (!registration.read()) return { state: 'stopped' };
      await registration.check();
      return { state: 'up' };
    } catch (error) {
      return { state: 'down', problem: messageOf(error) };
    }
  }

  async function summarise(): Promise<BridgeSummary> {
    const summary = summaryOf(project.id, await probe());
    const record = registration.read();
    if (record) {
      const { port, mcpUrl, runtime, logFile } = record;
      return { ...summary, runtime, port, mcpUrl, logFile };
    }
    if (!sandbox.currentRun) return summary;
    const { runtime, log } = sandbox.currentRun;
    return { ...summary, status: 'running', runtime: runtime.name, logFile: log.path };
  }

  function client(): HabitatBridgeClient | undefined {
    const record = registration.read();
    return record ? describe(record).client : sandbox.currentRun?.client;
  }

  function serve(options: ServeOptions = {}): Promise<ServedBridge> {
    const starting = workspace.lockPath(`bridge-start.${project.id}`);
    return holdingLock(starting, options.signal, async () => {
      const running = await findRunning(options);
      if (running) return describe(running);

      if (registration.read()) await stopSandbox(registration, sandbox);
      return describe(await open(options));
    });
  }

  async function serveDetached(
    options: ServeOptions,
  ): Promise<ServedBridge & { wasRunning: boolean }> {
    const running = await findRunning(options);
    if (!running) await startSupervisor(workspace, project, options);
    const record = running ?? registration.read();
    if (!record) throw new JeevesError('BRIDGE_START_FAILED', 'The bridge was stopped at once.');
    return { ...describe(record), wasRunning: Boolean(running) };
  }

  async function findRunning({ auth }: ServeOptions): Promise<BridgeRecord | undefined> {
    const record = (await probe()).state === 'up' ? registration.read() : undefined;
    return auth === undefined || auth === Boolean(record?.token) ? record : undefined;
  }

  async function open({ auth = true, onEnd, ...waiting }: ServeOptions): Promise<BridgeRecord> {
    const release = await registration.claim();
    const unpin = sandbox.pin();
    let door: FrontDoor | undefined;

    let stopped: Promise<void> | undefined;
    const stop = (): Promise<void> =>
      (stopped ??= (async () => {
        await door?.close();
        unpin();
        await sandbox.stop();
        release();
        stops.delete(stop);
        if (door) onEnd?.();
      })());
    stops.add(stop);

    try {
      const { runtime, bridge, log } = await sandbox.use(async (_, run) => run, waiting);
      const token = auth ? randomBytes(24).toString('hex') : undefined;
      const controlToken = randomBytes(24).toString('hex');
      door = await openFrontDoor({
        preferredPort: project.mcpPort,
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
      registration.write(record);
      return record;
    } catch (error) {
      await stop();
      throw error;
    }
  }

  function describe(record: BridgeRecord): ServedBridge {
    const client = new HabitatBridgeClient({ host: '127.0.0.1', ...record });
    return { ...record, client, stop: () => stopSandbox(registration, sandbox).then(() => {}) };
  }

  return { sandbox, probe, summarise, client, serve, serveDetached };
}

/** Stops a sandbox's bridge, whichever process serves it. Returns whether it was running. */
export async function stopSandbox(registration: Registration, sandbox: Sandbox): Promise<boolean> {
  const record = registration.read();
  const wasRunning = Boolean(record ?? sandbox.currentRun);

  if (record) await registration.evict();
  await sandbox.stop();
  return wasRunning;
}
