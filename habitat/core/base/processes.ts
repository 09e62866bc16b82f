import { delimiter, isAbsolute } from 'node:path';
import which from 'which';
import { systemClock } from './clock.ts';
import { decode } from './decoding.ts';
import { codeOf, JeevesError, messageOf } from './errors.ts';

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
  /** Called with each piece of stderr as it arrives. */
  onStderr?: (text: string) => void;
}

/** How long a background child may hold the pipes open after the process itself has exited. */
const DRAIN_MS = 250;

/** Runs a program to its end. A timeout or an abort ends its whole process group. */
export async function runProcess(
  program: string,
  args: string[],
  options: ProcessOptions,
): Promise<CommandResult> {
  const { env, cwd, input, signal, timeoutMs = 60_000, maxOutputBytes = 1024 * 1024 } = options;
  const { execa } = await import('execa');
  signal?.throwIfAborted();
  const child = execa(program, args, {
    env,
    extendEnv: false,
    cwd,
    input: input ?? '',
    buffer: false,
    reject: false,
    cancelSignal: signal,
    // To execa, a timeout of zero means none.
    timeout: Math.max(1, Math.ceil(timeoutMs)),
    killSignal: 'SIGKILL',
    killDescendants: true,
    // The default would take over SIGTERM, on which the bot finishes its work before it exits.
    cleanup: false,
  });

  const stdout = new HeadAndTail(maxOutputBytes);
  const stderr = new HeadAndTail(maxOutputBytes);
  child.stdout.on('data', (chunk: Buffer) => stdout.add(chunk));
  child.stderr.on('data', (chunk: Buffer) => {
    stderr.add(chunk);
    options.onStderr?.(chunk.toString());
  });
  let cancelClosing = (): void => {};
  child.nodeChildProcess.once('exit', () => {
    const closePipes = (): void => [child.stdout, child.stderr].forEach((pipe) => pipe.destroy());
    // The immediate lets output that is already in the pipes be read first.
    cancelClosing = systemClock.after(DRAIN_MS, () => setImmediate(closePipes));
  });

  const { exitCode = -1, timedOut, cause } = await child;
  cancelClosing();
  signal?.throwIfAborted();
  if (!child.pid) throw explainSpawnError(cause, program, cwd);
  return {
    stdout: stdout.text(),
    stderr: stderr.text(),
    exitCode,
    timedOut: timedOut && exitCode === -1,
    truncated: stdout.truncated || stderr.truncated,
  };
}

/** Relative folders are left out, since a project's own files could pose as a program there. */
export function foldersOnPath(env: Environment): string[] {
  return (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter((folder) => isAbsolute(folder));
}

/** The path of an executable file of that name on the environment's PATH. */
export function findProgram(name: string, env: Environment): string | undefined {
  const path = foldersOnPath(env).join(delimiter);
  return (path && which.sync(name, { path, nothrow: true })) || undefined;
}

export function shellQuote(word: string): string {
  if (word.includes('\0')) throw new JeevesError('INVALID_INPUT', 'An argument cannot hold a NUL.');
  return /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Ends a detached child together with everything that it started. */
export function killGroup(pid: number | undefined, signal: NodeJS.Signals = 'SIGKILL'): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // The group has already gone.
  }
}

function explainSpawnError(error: unknown, program: string, cwd: string | undefined): JeevesError {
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
    return decode(Buffer.concat([...this.#head, Buffer.from(gap), tail]));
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
