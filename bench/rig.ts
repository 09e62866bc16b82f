// A real bot process in a home of its own, between Telegram and Gemini stand-ins on loopback.
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { GeminiStandIn, type Responder } from '../bot/selftest/stand-ins/gemini.ts';
import { OWNER_ID, TelegramStandIn } from '../bot/selftest/stand-ins/telegram.ts';
import { systemClock, unlessAborted } from '../habitat/core/base/clock.ts';
import { PACKAGE_ROOT } from '../habitat/core/base/paths.ts';

export type Variables = Record<string, string>;

/** A bot to measure: what it needs in its home, and how Node starts it. */
export interface Contender {
  name: string;
  args: string[];
  env?: Variables;
  files?(env: Variables, users: number[]): Record<string, string>;
}

export const JEEVES: Contender = {
  name: 'Jeeves',
  args: [join(PACKAGE_ROOT, 'scripts/bin/jeeves.js'), 'telegram'],
  env: { JEEVES_ENV_FILE: '' },
};

export const FLOOR: Contender = {
  name: 'the floor',
  args: [join(PACKAGE_ROOT, 'bench/floor-bot.js')],
};

export const ANSWER = 'Very good.';
const PATIENCE_MS = 10 * 60_000;

interface RigOptions {
  chats?: number;
  respond?: Responder;
  files?: Record<string, string>;
}

export class Rig {
  readonly home = fs.mkdtempSync(join(tmpdir(), 'jeeves-bench-'));
  readonly telegram = new TelegramStandIn({ clock: systemClock, rateLimits: false });
  readonly gemini: GeminiStandIn;
  readonly users: number[];
  /** When the model was last asked, by `performance.now()`. */
  askedAt = 0;

  readonly #contender: Contender;
  readonly #waiting = new Map<number, (at: number) => void>();
  #env: Variables = {};
  #child: ChildProcess | undefined;
  #closeGemini = async (): Promise<void> => {};

  private constructor(contender: Contender, { chats = 1, respond = () => ANSWER }: RigOptions) {
    this.#contender = contender;
    this.users = Array.from({ length: chats }, (_, index) => OWNER_ID + index);
    this.gemini = new GeminiStandIn({
      keepRequests: 10,
      respond: (request) => {
        this.askedAt = performance.now();
        return respond(request);
      },
    });
    this.telegram.onCall = ({ method, params }) => {
      const isAnswer =
        /^(sendMessage|editMessageText)$/.test(method) && params.text?.includes(ANSWER);
      if (isAnswer) this.#waiting.get(Number(params.chat_id))?.(performance.now());
    };
  }

  static async create(contender: Contender, options: RigOptions = {}): Promise<Rig> {
    const rig = new Rig(contender, options);
    const gemini = await rig.gemini.listen();
    rig.#closeGemini = () => gemini.close();
    rig.#env = {
      PATH: process.env.PATH ?? '',
      HOME: rig.home,
      ...gemini.env,
      ...(await rig.telegram.listen()),
      TELEGRAM_ALLOWED_USERS: rig.users.join(),
      ...contender.env,
    };

    const files = { ...contender.files?.(rig.#env, rig.users), ...options.files };
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(rig.home, path)), { recursive: true });
      fs.writeFileSync(join(rig.home, path), content);
    }
    return rig;
  }

  /** In a process group of its own, so that a bot which forks is ended whole. */
  start(): void {
    const output = fs.openSync(join(this.home, 'output.log'), 'a');
    this.#child = spawn(process.execPath, this.#contender.args, {
      cwd: this.home,
      env: this.#env,
      detached: true,
      stdio: ['ignore', output, output],
    });
    fs.closeSync(output);
  }

  get isRunning(): boolean {
    return this.#child?.exitCode === null && this.#child.signalCode === null;
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    const child = this.#child;
    if (!child?.pid || !this.isRunning) return;
    process.kill(-child.pid, signal);
    await once(child, 'exit');
  }

  /** Sends a message. Returns the milliseconds until the model was asked, and until the reply. */
  async turn(text = 'hi', user = OWNER_ID): Promise<{ toRequest: number; toReply: number }> {
    const replied = new Promise<number>((resolve) => this.#waiting.set(user, resolve));
    const sentAt = performance.now();
    this.telegram.person({ user }).send(text);

    const repliedAt = await unlessAborted(replied, AbortSignal.timeout(PATIENCE_MS)).catch(() => {
      throw new Error(`${this.#contender.name} did not answer. It printed:\n${this.output()}`);
    });
    return { toRequest: this.askedAt - sentAt, toReply: repliedAt - sentAt };
  }

  /** The resident memory of the bot's processes. */
  megabytes(): number {
    const table = execFileSync('ps', ['-A', '-o', 'pgid=,rss='], { encoding: 'utf8' });
    const rows = table
      .trim()
      .split('\n')
      .map((row) => row.trim().split(/\s+/).map(Number));
    const own = rows.filter(([group]) => group === this.#child?.pid);
    return own.reduce((sum, [, kilobytes = 0]) => sum + kilobytes, 0) / 1024;
  }

  output(): string {
    return fs.readFileSync(join(this.home, 'output.log'), 'utf8').slice(-4000);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop('SIGKILL');
    await Promise.all([this.telegram.close(), this.#closeGemini()]);
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }
}
