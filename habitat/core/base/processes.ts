import { spawn } from 'node:child_process';
import { codeOf, JeevesError, messageOf } from './errors.ts';
import { decodeBytes } from './text.ts';

export type Environment = Record<string, string | undefined>;

export interface CommandResult {
  stdout: string;
  stderr: string;
  /** -1 when a signal ended the process, as on a timeout. */
  exitCode: number;
  timedOut: boolean;
  /** Whether the middle of the output was left out. */
  truncated: boolean;
}

export interface ProcessOptions {
  /** The whole environment. Start from `workspace.childEnv()`, which lacks Jeeves's keys. */
  env: Environment;
  cwd?: string;
  input?: string;
  timeoutMs?: number;
  /** For each of stdout and stderr. Past it, the head and the tail are kept. */
  maxOutputBytes?: number;
  signal?: AbortSignal;
}

/** How long a background child may hold the pipes open after the process itself has exited. */
const DRAIN_MS = 250;

/** Runs a program to its end. A timeout or an abort ends its whole process group. */
export function runProcess(
  program: string,
  args: string[],
  { env, cwd, input, signal, timeoutMs = 60_000, maxOutputBytes = 1024 * 1024 }: ProcessOptions,
): Promise<CommandResult> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = spawn(program, args, { env, cwd, detached: true });
    const stdout = new HeadAndTail(maxOutputBytes);
    const stderr = new HeadAndTail(maxOutputBytes);
    let timedOut = false;

    const kill = (): void => killGroup(child.pid);
    let timer = setTimeout(() => {
      timedOut = true;
      kill();
    }, timeoutMs);
    signal?.addEventListener('abort', kill, { once: true });

    child.stdout.on('data', (chunk: Buffer) => stdout.add(chunk));
    child.stderr.on('data', (chunk: Buffer) => stderr.add(chunk));
    // A program is free to exit without reading its input.
    child.stdin.on('error', () => {}).end(input);

    child.on('error', (error) => reject(explainSpawnError(error, program, cwd)));
    child.on('exit', () => {
      clearTimeout(timer);
      // The immediate lets output that is already in the pipes be read first.
      timer = setTimeout(() => {
        setImmediate(() => {
          child.stdout.destroy();
          child.stderr.destroy();
        });
      }, DRAIN_MS);
    });
    child.on('close', (exitCode) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', kill);
      if (signal?.aborted) return reject(signal.reason);
      resolve({
        stdout: stdout.text(),
        stderr: stderr.text(),
        exitCode: exitCode ?? -1,
        timedOut,
        truncated: stdout.truncated || stderr.truncated,
      });
    });
  });
}

/** Ends a detached child together with everything that it started. */
export function killGroup(pid: number | undefined, signal: NodeJS.Signals = 'SIGKILL'): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // The group has already gone.
  }
}

function explainSpawnError(error: Error, program: string, cwd: string | undefined): JeevesError {
  const message =
    codeOf(error) === 'ENOENT'
      ? `Could not run ${program}. Check that it is installed${cwd ? ` and ${cwd} exists` : ''}.`
      : `Could not run ${program}: ${messageOf(error)}`;
  return new JeevesError('SPAWN_FAILED', message, { cause: error });
}

class HeadAndTail {
  readonly #half: number;
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;

  constructor(limit: number) {
    this.#half = Math.ceil(limit / 2);
  }

  get truncated(): boolean {
    return this.#total > 2 * this.#half;
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, this.#half - this.#total);
    this.#total += chunk.length;
    if (room > 0) this.#head.push(chunk.subarray(0, room));
    if (chunk.length <= room) return;

    this.#tail.push(chunk.subarray(room));
    this.#tailBytes += chunk.length - room;
    while (this.#tail[0] && this.#tailBytes - this.#tail[0].length >= this.#half) {
      this.#tailBytes -= this.#tail[0].length;
      this.#tail.shift();
    }
  }

  text(): string {
    const gap = this.truncated ? `\n… ${this.#total - 2 * this.#half} bytes left out …\n` : '';
    const tail = Buffer.concat(this.#tail).subarray(-this.#half);
    return decodeBytes(Buffer.concat([...this.#head, Buffer.from(gap), tail]), 'utf-8');
  }
}

const GAP = /\n… .{1,40} left out …\n/;
const LONGEST_CUT_LINE = 1000;

/** Drops the pieces of lines on both sides of a gap in output, since half a secret cannot be masked. */
export function withoutCutLines(output: string): string {
  const gap = GAP.exec(output);
  if (!gap) return output;

  const gapEnd = gap.index + gap[0].length;
  const headEnd = Math.max(
    output.lastIndexOf('\n', gap.index - 1),
    gap.index - LONGEST_CUT_LINE,
    0,
  );
  const tailStart = Math.min(
    output.indexOf('\n', gapEnd) + 1 || Infinity,
    gapEnd + LONGEST_CUT_LINE,
  );
  return output.slice(0, headEnd) + gap[0] + output.slice(tailStart);
}
