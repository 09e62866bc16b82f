// A world of its own for one test: the real Jeeves in a temporary folder, between a scripted Gemini
// and a strict Bot API, on a clock that moves only when told to.
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { GeminiStandIn } from '../../../bot/selftest/stand-ins/gemini.ts';
import type { Person } from '../../../bot/selftest/stand-ins/telegram-person.ts';
import { OWNER_ID, TelegramStandIn } from '../../../bot/selftest/stand-ins/telegram.ts';
import { MINUTE, SECOND, sleep } from '../../../habitat/core/base/clock.ts';
import { GIT_ENV } from '../../support/environment.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { writeFiles } from '../../support/folders.ts';
import { completes, type Behaviour } from './behaviours.ts';
import { ALWAYS, AT_REST, check, query } from './consistency.ts';
import { Incarnation, type World } from './incarnation.ts';
import { probeFeature, SECRET } from './probes.ts';
import { drain, settle } from './settle.ts';

export const GUEST_ID = 2002;
export const STRANGER_ID = 6666;

const LONGEST_RECOVERY_MS = 30 * MINUTE;
const SANDBOX_PATIENCE = { timeout: 100 * SECOND, interval: 20 };

/** Begins a scenario: `await scenario().withProject('api').start()`. */
export function scenario() {
  return new ScenarioBuilder();
}

class ScenarioBuilder {
  readonly config = { agents: [] as object[] };
  readonly files: Record<string, string> = {};
  readonly env: Record<string, string> = {};
  rateLimits = false;

  /** `files` go in the project's folder, and `fields` in its entry of the config. */
  withProject(id: string, files: Record<string, string> = {}, fields: object = {}) {
    this.config.agents.push({ id, name: id, projectPath: `repos/${id}`, ...fields });
    for (const [path, content] of Object.entries({ 'README.md': `# ${id}\n`, ...files })) {
      this.files[`repos/${id}/${path}`] = content;
    }
    return this;
  }

  withConfig(settings: object) {
    Object.assign(this.config, settings);
    return this;
  }

  withEnv(variables: Record<string, string>) {
    Object.assign(this.env, variables);
    return this;
  }

  /** Has Telegram refuse more than about a message a second in a chat, as the real one does. */
  withRateLimits() {
    this.rateLimits = true;
    return this;
  }

  /** Starts it, for the length of the current test. */
  async start() {
    const built = this.build();
    onTestFinished(() => built.dispose());
    await built.restart();
    return built;
  }

  /** For a caller that starts it with `restart`, and disposes of it. */
  build() {
    return new Scenario(this);
  }
}

export class Scenario {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), 'jeeves-scenario-')));
  readonly workDir = join(this.home, '.jeeves');
  readonly sessionsDir = `${this.workDir}-sessions`;
  readonly clock = new FakeClock();
  readonly gemini: GeminiStandIn;
  readonly telegram: TelegramStandIn;
  readonly owner: Person;
  /** Allowed, but not the owner. */
  readonly guest: Person;
  readonly stranger: Person;

  /** What the probe tools have done. */
  readonly effects: string[] = [];
  /** What the bot has told whoever runs it. */
  readonly notices: string[] = [];
  /** The requests that carried the secret to Gemini or Telegram. */
  readonly leaks: string[] = [];
  /** Refusals that do no harm: an edit, a deletion or the answer to a tap was made again after a crash. */
  expectedRefusals = /message is not modified|query is too old|message to delete not found/;
  isDiskFull = false;

  readonly #world: World;
  readonly #behaviours: Behaviour[] = [completes('Very good.')];
  #life: Incarnation | undefined;
  #activity = 0;

  constructor({ config, files, env, rateLimits }: ScenarioBuilder) {
    const { clock, effects, notices, home, workDir } = this;
    writeFiles(workDir, {
      'config.json': JSON.stringify(config, null, 2),
      'secrets.json': JSON.stringify({ DATABASE_PASSWORD: SECRET }),
      ...files,
    });

    this.telegram = new TelegramStandIn({ clock, rateLimits });
    this.owner = this.telegram.person();
    this.guest = this.telegram.person({ user: GUEST_ID, name: 'Guest' });
    this.stranger = this.telegram.person({ user: STRANGER_ID, name: 'Stranger' });
    this.gemini = new GeminiStandIn({
      sleep: (ms, signal) => sleep(clock, ms, signal),
      respond: (request) => {
        for (;;) {
          const answer = this.#behaviours.at(-1)?.(request);
          if (answer !== undefined) return answer;
          this.#behaviours.pop();
        }
      },
    });

    const variables = {
      ...GIT_ENV,
      HOME: home,
      GOOGLE_GENERATIVE_AI_API_KEY: this.gemini.key,
      GOOGLE_GENERATIVE_AI_BASE_URL: 'http://gemini.invalid/v1beta',
      TELEGRAM_BOT_TOKEN: this.telegram.token,
      TELEGRAM_API_ROOT: 'http://telegram.invalid',
      TELEGRAM_ALLOWED_USERS: `${OWNER_ID},${GUEST_ID}`,
      ...env,
    };
    this.#world = {
      notices,
      isPaced: rateLimits,
      options: (kill) => {
        const features = [probeFeature({ clock, effects, kill })];
        return { envPrefix: 'JEEVES', workDir, env: variables, clock, features };
      },
      fetch: (input, init) => this.#route(input, init),
      onWrite: () => {
        this.#activity++;
        if (this.isDiskFull) throw new Error('ENOSPC: no space left on device, write');
      },
    };
  }

  get isRunning() {
    return this.#life?.isDead === false;
  }

  /** The running services, for what cannot be seen from outside. */
  get services() {
    return (this.#life as Incarnation).services;
  }

  get bot() {
    return (this.#life as Incarnation).bot;
  }

  /** From now on, or until it is spent, the model behaves like this. */
  model(behaviour: Behaviour) {
    this.#behaviours.push(behaviour);
  }

  /** Sends a message, and returns the texts that have come when all is quiet. */
  say(text: string, person = this.owner) {
    return this.#textsAfter(() => person.send(text), person);
  }

  tap(label: string | RegExp, person = this.owner) {
    return this.#textsAfter(() => person.tap(label), person);
  }

  /** Lets everything run that needs no time to pass. */
  async settle() {
    await settle(() => this.#activity);
    if (this.#life?.isDead) await this.shutDown();
  }

  /** Lets time pass, timer by timer. */
  async advance(ms: number) {
    await this.clock.advance(ms, async () => {
      const before = this.#activity;
      await drain();
      if (this.#activity !== before) await this.settle();
    });
    await this.settle();
  }

  /** Lets hours pass at once, as on a machine that slept. */
  async jump(ms: number) {
    this.clock.jump(ms);
    await this.advance(0);
  }

  /** SIGKILL, now. It can be called from inside a stand-in. */
  kill() {
    this.#life?.kill();
  }

  /** SIGKILL, in place of the durable write that follows these. */
  killAfterWrites(count: number) {
    if (this.#life) this.#life.writesLeft = count;
  }

  /** SIGTERM. */
  async shutDown() {
    const life = this.#life;
    this.#life = undefined;
    await life?.end();
  }

  async restart() {
    await this.shutDown();
    this.#life = new Incarnation(this.#world);
    await this.settle();
  }

  /** Lets time pass until all that was accepted has been answered and delivered. */
  async finishWork() {
    const sql = `SELECT 1 FROM inbox WHERE state IN ('waiting', 'running')
      UNION SELECT 1 FROM outbox WHERE state = 'waiting'`;
    const isBusy = () => this.telegram.state.updates.pending.length + query(this, sql).length > 0;

    await this.settle();
    const giveUpAt = this.clock.now() + LONGEST_RECOVERY_MS;
    while (isBusy() && this.clock.now() < giveUpAt) await this.advance(10 * SECOND);
  }

  /** Waits for work in a real sandbox, whose sockets `settle` cannot see. It restarts after a kill. */
  async finishJobs() {
    const open = "SELECT 1 FROM inbox WHERE state IN ('waiting', 'running')";
    await this.settle();
    await vi.waitUntil(() => !this.isRunning || query(this, open).length === 0, SANDBOX_PATIENCE);
    await this.settle();
    if (this.isRunning) return;

    await this.restart();
    await this.finishJobs();
  }

  transcript(session = `telegram-${OWNER_ID}`) {
    const text = readFileSync(join(this.sessionsDir, session, 'transcript.jsonl'), 'utf8');
    return text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  }

  /** Every scenario ends with this. */
  async assertConsistent() {
    await this.settle();
    check({ ...ALWAYS, ...AT_REST }, this);
  }

  async dispose() {
    await this.shutDown();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }

  async #textsAfter(act: () => unknown, person: Person) {
    const before = person.replies.at(-1)?.id ?? 0;
    act();
    await this.settle();
    return person.replies.filter(({ id }) => id > before).map(({ text }) => text);
  }

  #route(input: string | URL | Request, init?: RequestInit) {
    this.#activity++;
    const { host, pathname } = new URL(input instanceof Request ? input.url : input);
    // Half of it is enough to count, since a stream shows a secret piece by piece.
    const body = typeof init?.body === 'string' ? init.body : '';
    if (body.includes(SECRET.slice(0, 12)))
      this.leaks.push(`${host} ${pathname.split('/').at(-1)}`);

    if (host === 'gemini.invalid') return this.gemini.fetch(input, init);
    if (host === 'telegram.invalid') return this.telegram.fetch(input, init);
    return Promise.reject(new Error(`No stand-in serves ${host}.`));
  }
}
