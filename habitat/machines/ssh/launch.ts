// Starts the bridge on another machine, over one SSH connection. The login shell, whichever it is,
// only starts sh, which then reads its orders from the link. Each order is sent when the last has been
// answered, so sh never reads ahead into the binary, or into what is meant for the bridge.
import { spawn, type ChildProcess } from 'node:child_process';
import { hash, randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { MINUTE, SECOND, systemClock, unlessAborted } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { findProgram, killGroup } from '../../core/base/processes.ts';
import { clip, formatBytes } from '../../core/base/text.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { provideBinary, type Architecture } from '../binary.ts';
import type { SshAddress } from '../settings.ts';
import { sshArguments, sshEnvironment } from './command.ts';
import { explainFailure, lastWords } from './failures.ts';

const ANSWER_MS = 45 * SECOND;
const COPY_MS = 10 * MINUTE;
const KEPT_OUTPUT = 8000;
const FOLDER = '~/.cache/jeeves';
const ARCHITECTURES: Record<string, Architecture> = {
  'Linux x86_64': 'amd64',
  'Linux aarch64': 'arm64',
  'Linux arm64': 'arm64',
};

/** An ssh process, and what it has said. */
export class SshProcess {
  readonly child: ChildProcess;
  /** Its stdin and stdout, as the one real socket that Node's HTTP/2 needs. */
  readonly socket: Socket;
  readonly ended: Promise<void>;
  #stdout = '';
  #stderr = '';
  #onOutput = (): void => {};

  constructor(workspace: Workspace, address: SshAddress) {
    const env = sshEnvironment(workspace);
    const ssh = findProgram('ssh', env);
    if (!ssh) {
      const message = 'ssh is not installed where Jeeves runs. Install openssh-client.';
      throw new JeevesError('SSH_FAILED', message);
    }
    const command = [ssh, ...sshArguments(workspace, address), 'sh'];
    // In a session of its own it has no terminal to ask on, and ends together with its proxy.
    this.child = spawn('/bin/sh', ['-c', 'exec "$@" <&3 >&3 3>&-', 'sh', ...command], {
      env,
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    });
    this.socket = this.child.stdio[3] as Socket;
    this.child.once('exit', () => killGroup(this.child.pid));
    this.ended = new Promise((resolve) => this.child.once('close', () => resolve()));

    this.child.on('error', (error) => (this.#stderr += error.message));
    this.socket.on('error', () => {}).on('data', this.#keepOutput);
    this.child.stderr?.on('data', (chunk: Buffer) => {
      this.#stderr = (this.#stderr + chunk.toString()).slice(-KEPT_OUTPUT);
    });
  }

  get said(): string {
    return `${this.#stdout}\n${this.#stderr}`;
  }

  /**
   * Sends something, and waits for a line that matches, whatever else a profile prints. Undefined
   * when ssh has ended or the time is up.
   */
  async ask(input: string | Buffer, line: RegExp, ms = ANSWER_MS): Promise<string | undefined> {
    const answer = new Promise<string | undefined>((resolve) => {
      this.#onOutput = () => {
        const found = line.exec(this.#stdout);
        if (!found) return;
        this.#stdout = this.#stderr = '';
        resolve(found[1]);
      };
      void this.ended.then(() => resolve(undefined));
    });
    this.socket.write(input);
    return withDeadline({ clock: systemClock, ms }, () => answer).catch(() => undefined);
  }

  /** Leaves the socket to its next reader. From now on, only a request keeps this program alive. */
  handOver(): void {
    this.socket.off('data', this.#keepOutput);
    for (const handle of [this.child, this.socket, this.child.stderr as Socket]) handle.unref();
  }

  end(): void {
    for (const handle of [this.child, this.child.stderr as Socket]) handle.ref();
    if (this.child.exitCode === null && this.child.signalCode === null) killGroup(this.child.pid);
    // Output that nobody reads any more would keep `ended` waiting.
    this.socket.destroy();
  }

  readonly #keepOutput = (chunk: Buffer): void => {
    this.#stdout = (this.#stdout + chunk.toString()).slice(-KEPT_OUTPUT);
    this.#onOutput();
  };
}

/** Resolves when the bridge is listening. It starts read-only, until it is told its mode. */
export async function launchBridge(
  workspace: Workspace,
  address: SshAddress,
  signal: AbortSignal,
): Promise<SshProcess> {
  const ssh = new SshProcess(workspace, address);
  try {
    await unlessAborted(startBridge(workspace, address, ssh, signal), signal);
    ssh.handOver();
    return ssh;
  } catch (error) {
    ssh.end();
    throw error;
  }
}

async function startBridge(
  workspace: Workspace,
  address: SshAddress,
  ssh: SshProcess,
  signal: AbortSignal,
): Promise<void> {
  const mark = randomUUID();
  const marked = new RegExp(`${mark} (.*)\n`);
  const system = await ssh.ask(`echo ${mark} "$(uname -sm)"\n`, marked);
  signal.throwIfAborted();
  if (system === undefined) throw await explainFailure(workspace, address, ssh.said);

  const architecture = ARCHITECTURES[system];
  if (!architecture) {
    throw new JeevesError(
      'UNSUPPORTED_MACHINE',
      `${address.ssh} runs ${clip(system, 60) || 'an unknown system'}, and the bridge needs Linux ` +
        'on x86_64 or aarch64. Run a Jeeves there, or watch its apps from here by their health URLs.',
    );
  }
  const binary = await readFile(
    await provideBinary(architecture, workspace.childEnv(), { signal }),
  );

  let state = await ssh.ask(installScript(mark, binary), marked);
  if (state === 'send') state = await ssh.ask(binary, marked, COPY_MS);
  if (state !== 'installed') throw installFailure(address, state, ssh.said, binary.length);

  const start = 'exec "$bridge" --stdio --read-only --workspace "$HOME" --allow /\n';
  if (!(await ssh.ask(start, /(listening on stdio)\n/))) {
    throw installFailure(address, 'stopped', ssh.said, binary.length);
  }
}

/**
 * The binary is named by its SHA-256, which is checked at each start, so an upgrade or a damaged
 * copy brings a new one. A failure exits, or sh would take the rest of the binary for commands.
 */
function installScript(mark: string, binary: Buffer): string {
  const digest = hash('sha256', binary);
  return `{
    folder=${FOLDER}; bridge=$folder/bridge-${digest.slice(0, 16)}; part=$folder/part-$$
    stop() { rm -f "$part"; echo "${mark} $1"; exit 1; }
    is_whole() { [ "$(sha256sum <"$1")" = '${digest}  -' ]; }
    command -v sha256sum >/dev/null || stop no-sha256sum
    if ! { [ -f "$bridge" ] && is_whole "$bridge"; }; then
      (umask 077; mkdir -p "$folder" && rm -f "$folder"/bridge-* && : >"$part") || stop unwritable
      trap 'stop damaged' HUP PIPE
      echo "${mark} send"
      head -c ${binary.length} >"$part" || stop unwritable
      is_whole "$part" || stop damaged
      mv -f "$part" "$bridge" || stop unwritable
      trap - HUP PIPE
    fi
    [ -x "$bridge" ] || chmod 700 "$bridge"
    echo "${mark} installed"
  }\n`;
}

function installFailure(
  { ssh }: SshAddress,
  state: string | undefined,
  said: string,
  size: number,
): JeevesError {
  const elsewhere = `make ${FOLDER} there a link to a folder`;
  const remedies: Record<string, string> = {
    'no-sha256sum': 'It has no sha256sum, with which the copy is checked. Install coreutils there.',
    unwritable: `${FOLDER} cannot be written, or its disk is full. Free ${formatBytes(size)}, or ${elsewhere} that has room.`,
    damaged: 'The copy arrived damaged, so it was not run. Check the disk there, and try again.',
    stopped: /denied|not permitted/i.test(said)
      ? `Programs may not run from ${FOLDER}, as on a disk that is mounted noexec. To mend that, ${elsewhere} where they may.`
      : 'It stopped as it started. Check that the user has a home folder, and may list /.',
  };
  const remedy = remedies[state ?? ''] ?? 'The link broke on the way. Try again.';
  const words = lastWords(said);
  const message = `The bridge could not be started on ${ssh}. ${remedy}${words && ` It said: ${words}`}`;
  return new JeevesError('BRIDGE_START_FAILED', message);
}
