// How processes find each other's bridges. The one that serves a bridge holds a lock and writes a
// record. The record says that the bridge should be up, and only a check says whether it is.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { SECOND, systemClock } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { JeevesError, unlessFailsWith } from '../../core/base/errors.ts';
import { readTextFile, writeFileAtomic } from '../../core/base/files.ts';
import { tryLock, waitForLock, type Release } from '../../core/base/locks.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { sendRequest } from '../../machines/bridge-protocol.ts';

const PROBE_TIMEOUT_MS = 10 * SECOND;
const STOP_GRACE_MS = 30 * SECOND;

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

export class Registration {
  readonly #id: string;
  readonly #path: string;
  readonly #lockPath: string;

  constructor(workspace: Workspace, project: Project) {
    this.#id = project.id;
    this.#path = join(workspace.stateDir, 'bridges', `${project.id}.json`);
    this.#lockPath = workspace.lockPath(`bridge.${project.id}`);
  }

  read(): BridgeRecord | undefined {
    const text = readTextFile(this.#path);
    return text ? (JSON.parse(text) as BridgeRecord) : undefined;
  }

  write(record: BridgeRecord): void {
    writeFileAtomic(this.#path, JSON.stringify(record));
  }

  /** Throws unless the bridge answers. */
  check(): Promise<void> {
    return this.#control('GET');
  }

  /** Makes this process the bridge's server. Releasing the claim removes the record. */
  async claim(): Promise<Release> {
    const release = await this.#awaitLock();
    if (!release) {
      const message = `Another Jeeves process holds the bridge of ${this.#id}. Stop that first.`;
      throw new JeevesError('BUSY', message);
    }
    return () => {
      rmSync(this.#path, { force: true });
      release();
    };
  }

  /** Asks the bridge's server to stop, and clears what it left. A supervisor that hangs is killed. */
  async evict(): Promise<void> {
    const pid = this.read()?.supervisorPid;
    // It may be dead already, or close its port before it has answered.
    await this.#control('DELETE').catch(() => {});

    const release = await this.#awaitLock();
    release?.();
    // The supervisor still holds the lock, so no other process can have been given its id.
    if (!release && pid && this.read()?.supervisorPid === pid) process.kill(pid, 'SIGKILL');
    (await this.claim())();
  }

  async #control(method: string): Promise<void> {
    const record = this.read();
    // With nobody holding the lock, the port may be anyone's by now, and so is left alone.
    const release = tryLock(this.#lockPath);
    release?.();
    if (release || !record) throw new Error('The process that served it has ended.');

    const url = new URL(`http://127.0.0.1:${record.port}/control`);
    const options = { method, timeoutMs: PROBE_TIMEOUT_MS };
    const { status, body } = await sendRequest({ url, token: record.controlToken }, '', options);
    if (status !== 200) throw new Error(body);
  }

  /** Undefined when the holder does not let go. It is another process, so the wait is in real time. */
  #awaitLock(): Promise<Release | undefined> {
    const waiting = withDeadline({ clock: systemClock, ms: STOP_GRACE_MS }, (signal) =>
      waitForLock(this.#lockPath, systemClock, signal),
    );
    return unlessFailsWith(['TIMEOUT'], waiting);
  }
}
