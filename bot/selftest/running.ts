import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import {
  clipMiddle,
  formatDuration,
  MINUTE,
  SECOND,
  sleep,
  systemClock,
  type Environment,
} from '../../habitat/internal.ts';

const PATIENCE_MS = MINUTE;
const POLL_MS = 20;
const SHUTDOWN_MS = 15 * SECOND;

export interface Exit {
  stdout: string;
  stderr: string;
  /** Null when a signal ended it. */
  exitCode: number | null;
}

/** A process that a check can watch, talk to and kill. */
export class Running {
  readonly exited: Promise<Exit>;

  readonly #child: ChildProcessWithoutNullStreams;
  readonly #seen = { stdout: '', stderr: '' };
  #ended = false;

  constructor(program: string, args: string[], options: { cwd: string; env: Environment }) {
    this.#child = spawn(program, args, options);
    for (const name of ['stdout', 'stderr'] as const) {
      this.#child[name]
        .setEncoding('utf8')
        .on('data', (text: string) => (this.#seen[name] += text));
    }
    // A program is free to exit without reading its input.
    this.#child.stdin.on('error', () => {});

    this.exited = once(this.#child, 'close')
      .then(
        ([exitCode]) => ({ ...this.#seen, exitCode: exitCode as number | null }),
        (error: unknown) => ({ stdout: '', stderr: String(error), exitCode: 127 }),
      )
      .finally(() => (this.#ended = true));
  }

  get output(): string {
    return this.#seen.stdout + this.#seen.stderr;
  }

  write(text: string): void {
    this.#child.stdin.write(text);
  }

  endInput(text?: string): Promise<Exit> {
    this.#child.stdin.end(text);
    return this.exited;
  }

  /** Waits until it has printed the pattern. Fails at once if it ends without. */
  waitFor(pattern: RegExp): Promise<RegExpExecArray> {
    const complaint = (): string => `it to print ${pattern}:\n${clipMiddle(this.output, 1500)}`;
    return eventually(complaint, () => {
      const match = pattern.exec(this.output);
      if (!match && this.#ended) throw new Error(`It ended. Expected ${complaint()}`);
      return match;
    });
  }

  /** Signals it, and kills it if that is not enough. */
  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Exit> {
    this.#child.kill(signal);
    const cancel = systemClock.after(SHUTDOWN_MS, () => this.#child.kill('SIGKILL'));
    return this.exited.finally(cancel);
  }
}

/** Asks until the answer is truthy. `what` completes "Waited for …". */
export async function eventually<T>(
  what: string | (() => string),
  probe: () => Promise<T> | T,
): Promise<NonNullable<T>> {
  const deadline = systemClock.now() + PATIENCE_MS;
  while (systemClock.now() < deadline) {
    const answer = await probe();
    if (answer) return answer;
    await sleep(systemClock, POLL_MS);
  }
  const wanted = typeof what === 'string' ? what : what();
  throw new Error(`Waited ${formatDuration(PATIENCE_MS)} for ${wanted}`);
}
