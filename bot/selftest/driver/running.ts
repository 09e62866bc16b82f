import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  clipMiddle,
  formatDuration,
  killGroup,
  MINUTE,
  SECOND,
  sleep,
  systemClock,
  withDeadline,
  type Environment,
} from '../../../habitat/internal.ts';

const PATIENCE_MS = MINUTE;
const POLL_MS = 20;
const SHUTDOWN = { clock: systemClock, ms: 15 * SECOND };

export interface StartOptions {
  env?: Environment;
  cwd?: string;
  /** Gives it a process group of its own, so that a stop also ends what it has started. */
  detached?: boolean;
}

export interface Exit {
  stdout: string;
  stderr: string;
  /** Null when a signal ended it. */
  exitCode: number | null;
  signal: NodeJS.Signals | null;
}

/** A process that can be watched, talked to and stopped. */
export interface Running {
  pid: number | undefined;
  exited: Promise<Exit>;
  hasEnded(): boolean;
  /** Its stdout and stderr so far, in the order of their arrival. */
  output(): string;
  write(text: string): void;
  endInput(text?: string): Promise<Exit>;
  /** Waits until it has printed the pattern. Fails at once if it ends without. */
  waitFor(pattern: RegExp): Promise<RegExpExecArray>;
  /** Signals it, and kills it if that is not enough. */
  stop(signal?: NodeJS.Signals): Promise<Exit>;
}

export function startProcess(program: string, args: string[], options: StartOptions): Running {
  const child = spawn(program, args, options);
  const seen = { stdout: '', stderr: '' };
  let output = '';
  let hasEnded = false;
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      seen[name] += text;
      output += text;
    });
  }
  // A program is free to exit without reading its input.
  child.stdin.on('error', () => {});

  const exited = once(child, 'close')
    .then(
      ([exitCode, signal]): Exit => ({ ...seen, exitCode, signal }),
      (error: unknown) => ({ stdout: '', stderr: String(error), exitCode: 127, signal: null }),
    )
    .finally(() => (hasEnded = true));

  function kill(signal: NodeJS.Signals): Promise<Exit> {
    if (options.detached && !hasEnded) killGroup(child.pid, signal);
    else child.kill(signal);
    return exited;
  }

  return {
    pid: child.pid,
    exited,
    hasEnded: () => hasEnded,
    output: () => output,
    write: (text) => void child.stdin.write(text),
    stop: (signal = 'SIGTERM') =>
      withDeadline(SHUTDOWN, () => kill(signal)).catch(() => kill('SIGKILL')),

    endInput(text) {
      child.stdin.end(text);
      return exited;
    },

    waitFor(pattern) {
      const complaint = (): string => `it to print ${pattern}:\n${clipMiddle(output, 1500)}`;
      return eventually(complaint, () => {
        const match = pattern.exec(output);
        if (!match && hasEnded) throw new Error(`It ended. Expected ${complaint()}`);
        return match;
      });
    },
  };
}

/** Asks until the answer is truthy. `what` completes "Waited for …". */
export async function eventually<T>(
  what: string | (() => string),
  probe: () => Promise<T> | T,
): Promise<NonNullable<T>> {
  const deadline = systemClock.monotonic() + PATIENCE_MS;
  while (systemClock.monotonic() < deadline) {
    const answer = await probe();
    if (answer) return answer;
    await sleep(systemClock, POLL_MS);
  }
  const wanted = typeof what === 'string' ? what : what();
  throw new Error(`Waited ${formatDuration(PATIENCE_MS)} for ${wanted}`);
}
