// How processes find each other's bridges. The one that serves a bridge holds a lock and writes a
// record. The record says what should be up: only a check says what is.
import { rmSync } from 'node:fs';
import { SECOND, sleep, systemClock } from '../core/base/clock.ts';
import { JeevesError } from '../core/base/errors.ts';
import { readTextFile, writeFileAtomic } from '../core/base/files.ts';
import { tryLock, type Release } from '../core/base/locks.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { recordPath } from './context.ts';
import { sendRequest } from '../machines/bridge-protocol.ts';

export const PROBE_TIMEOUT_MS: number = 10 * SECOND;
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
    this.#path = recordPath(workspace, project);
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

  /** Makes this process the bridge's server. Letting go removes the record. */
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

  /** Has the bridge's server stop, and clears what it left. A supervisor that hangs is ended. */
  async evict(): Promise<void> {
    const pid = this.read()?.supervisorPid;
    // It may be dead already, or close its port before it has answered.
    await this.#control('DELETE').catch(() => {});

    const release = await this.#awaitLock();
    release?.();
    // It still holds the lock, so the id is still its own.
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

  async #awaitLock(): Promise<Release | undefined> {
    const deadline = systemClock.now() + STOP_GRACE_MS;
    for (;;) {
      const release = tryLock(this.#lockPath);
      if (release || systemClock.now() > deadline) return release;
      await sleep(systemClock, 25);
    }
  }
}
