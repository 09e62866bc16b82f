// The library's own stdio transport neither says why a server ended nor stops what `npx` started.
import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { JSONRPCMessage, MCPTransport } from '@ai-sdk/mcp';
import { SECOND, type Clock } from '../../core/base/clock.ts';
import { codeOf, messageOf } from '../../core/base/errors.ts';
import { killGroup, type Environment } from '../../core/base/processes.ts';
import { stripColours } from '../../core/base/text.ts';

interface Program {
  command: string;
  args: string[];
  env: Environment;
  cwd: string;
}

const LONGEST_MESSAGE = 16 * 1024 * 1024;
const KEPT_STDERR = 4000;
const GRACE_MS = 2 * SECOND;

export class StdioTransport implements MCPTransport {
  readonly supportsProtocolVersionDiscovery = true;
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;

  /** Why the server is gone, once it is. */
  ending: string | undefined;

  readonly #program: Program;
  readonly #clock: Clock;
  readonly #validate: (message: unknown) => JSONRPCMessage;
  #child: ChildProcessWithoutNullStreams | undefined;
  #unfinishedLine = '';
  #stderr = '';

  constructor(program: Program, clock: Clock, validate: (message: unknown) => JSONRPCMessage) {
    this.#program = program;
    this.#clock = clock;
    this.#validate = validate;
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#program;
    const child = (this.#child = spawn(command, args, { env, cwd, detached: true }));

    child.stdout.setEncoding('utf8').on('data', (chunk: string) => this.#read(chunk));
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      this.#stderr = (this.#stderr + chunk).slice(-KEPT_STDERR);
    });
    // A server that has ended is reported when its pipes close.
    child.stdin.on('error', () => {});
    child.on('error', (error) => {
      this.ending =
        codeOf(error) === 'ENOENT'
          ? `${command} is not installed, or ${cwd} does not exist`
          : `${command} could not be run (${messageOf(error)})`;
    });
    child.on('exit', () => killGroup(child.pid));
    child.on('close', (code, signal) => {
      this.ending ??= `It ended with ${signal ?? `code ${code}`}${this.#lastError()}`;
      this.onclose?.();
    });
    await once(child, 'spawn');

    // An idle server must not keep Jeeves from exiting. It then sees its input end, and exits too.
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.ending) throw new Error(this.ending);
    this.#child?.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (!child?.pid || child.exitCode !== null || child.signalCode !== null) return;

    child.ref();
    child.stdin.end();
    killGroup(child.pid, 'SIGTERM');
    const cancel = this.#clock.after(GRACE_MS, () => killGroup(child.pid));
    await once(child, 'exit').finally(cancel);
  }

  #read(chunk: string): void {
    const lines = chunk.split('\n');
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? '';
    if (this.#unfinishedLine.length > LONGEST_MESSAGE) {
      this.#unfinishedLine = '';
      this.ending = 'It sent a message of over 16 MB';
      killGroup(this.#child?.pid);
    }

    for (const line of lines) {
      try {
        this.onmessage?.(this.#validate(JSON.parse(line)));
      } catch {
        // Servers print banners among their messages, and answer calls that were given up on.
      }
    }
  }

  #lastError(): string {
    const lines = stripColours(this.#stderr).trim().split('\n');
    const line = lines.findLast((text) => /^\s*\w*(error|exception)\b/i.test(text)) ?? lines.at(-1);
    return line ? `: ${line.trim()}` : '';
  }
}
