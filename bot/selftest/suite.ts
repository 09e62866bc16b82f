import {
  clipMiddle,
  messageOf,
  MINUTE,
  stripColours,
  systemClock,
  withDeadline,
  type Environment,
} from '../../habitat/internal.ts';
import type { Harness } from './driver/harness.ts';
import type { Outcome, Service, SuiteMessage, Surface, SurfaceKind } from './results.ts';

const CHECK_TIME_LIMIT = { clock: systemClock, ms: 5 * MINUTE };
const LONGEST_DETAIL = 3000;

/** What the runner tells a suite's process. */
export interface SuitePlan {
  name: string;
  /** The suite's own folder. It writes nowhere else. */
  folder: string;
  ciSafe: boolean;
  /** With `--llm`: the owner's model, as variables and config keys. */
  llm?: { env: Environment; config: { defaultProvider?: string; defaultModel?: string } };
  /** With `--live`: the owner's variables for Telegram and Dagger. */
  live?: Environment;
}

type Listener = { listen(): Promise<{ env: Environment; close(): Promise<void> }> };

/** Thrown by a check that cannot run on this machine. */
export class Unavailable extends Error {
  readonly remedy: string;
  /** What goes unexercised as a result, so that its coverage gate is unavailable and not red. */
  readonly covers: Surface;

  constructor(reason: string, remedy: string, covers: Surface = {}) {
    super(reason);
    this.remedy = remedy;
    this.covers = covers;
  }
}

/** One run of one suite, in which its checks are made one after another. */
export class Suite implements Harness {
  readonly plan: SuitePlan;
  readonly folder: string;
  readonly env: Environment;

  readonly #send: (message: SuiteMessage) => void;
  readonly #standIns: { service: Service; uses: () => number }[] = [];
  readonly #cleanUps: (() => unknown)[] = [];
  #covered: Surface = {};

  constructor(plan: SuitePlan, env: Environment, send: (message: SuiteMessage) => void) {
    this.plan = plan;
    this.folder = plan.folder;
    this.env = env;
    this.#send = send;
  }

  /** `work` passes by returning, perhaps with a note on what it saw, and fails by throwing. */
  async check(
    name: string,
    work: () => Promise<string | void> | string | void,
    remedy = this.#faultRemedy(),
  ): Promise<void> {
    const startedAt = systemClock.monotonic();
    const before = this.#standIns.map(({ uses }) => uses());
    this.#covered = {};

    const outcome = await withDeadline(CHECK_TIME_LIMIT, async () => work()).then(
      (detail) => ({ status: 'pass' as const, detail: detail || undefined, covers: this.#covered }),
      (error: unknown) => this.#outcomeOf(error, remedy),
    );

    const used = this.#standIns.filter(({ uses }, index) => uses() > (before[index] ?? 0));
    const standIns = [...new Set(used.map(({ service }) => service))];
    const durationMs = Math.round(systemClock.monotonic() - startedAt);
    this.#send({ result: { suite: this.plan.name, name, ...outcome, standIns, durationMs } });
  }

  /** Notes that the current check has put something to work. */
  cover(kind: SurfaceKind, name: string): void {
    this.#covered[kind] = [...new Set(this.#covered[kind]).add(name)];
  }

  /** Tells the coverage gates what the installed program has. */
  declare(surface: Surface): void {
    this.#send({ surface });
  }

  /** A check is reported as using a stand-in when its count of uses grows during the check. */
  addStandIn(service: Service, uses: () => number): void {
    this.#standIns.push({ service, uses });
  }

  /** Has a stand-in listen until the suite ends. Gives the variables that point Jeeves at it. */
  async serve(service: Service, standIn: Listener, uses: () => number): Promise<Environment> {
    const server = await standIn.listen();
    this.onEnd(() => server.close());
    this.addStandIn(service, uses);
    return server.env;
  }

  /** Runs when the suite ends, however it ends. The latest runs first. */
  onEnd(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  async end(): Promise<void> {
    for (let cleanUp = this.#cleanUps.pop(); cleanUp; cleanUp = this.#cleanUps.pop()) {
      // What a failed clean-up leaves running is found by the runner's last check.
      await Promise.try(cleanUp).catch(() => {});
    }
  }

  #outcomeOf(error: unknown, remedy: string): Outcome & { covers: Surface } {
    const detail = clipMiddle(stripColours(messageOf(error)).trim(), LONGEST_DETAIL);
    return error instanceof Unavailable
      ? { status: 'unavailable', detail, remedy: error.remedy, covers: error.covers }
      : { status: 'fail', detail, remedy, covers: this.#covered };
  }

  #faultRemedy(): string {
    const again = `jeeves selftest --suite ${this.plan.name}`;
    return `Run \`${again}\` on an idle machine. If it fails again, Jeeves has a fault: report it with this detail.`;
  }
}

/** For set-up that several checks share. If it fails, or is unavailable, each of them says so. */
export function once<T>(work: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => (result ??= work());
}
