import { SECOND } from '../../core/base/clock.ts';
import { messageOf } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Finding, Source, Watch } from '../incidents/index.ts';
import type { WatchServices } from './context.ts';
import { registerWatch } from './register.ts';

const CHECK_EVERY_MS = 30 * SECOND;
const CONFIRM_AFTER_MS = 10 * SECOND;
/** A machine whose logs are being followed has always answered this lately, and is not asked again. */
const ANSWERED_WITHIN_MS = 3 * SECOND;

/** A source whose check throws cannot see, and that is an incident too. */
export const failedChecks: Source = {
  name: 'failed-check',
  listsOnlyTrouble: true,
  describe: ({ key }) => ({ canDiagnose: false, recovery: `the check "${key}" works again` }),
  // The watch makes its findings, from what the other checks did.
  check: async () => undefined,
};

/** Calls every polled source for one project. Following never waits for a check. */
export class ProjectWatch implements Watch {
  readonly project: Project;
  readonly since: number;

  readonly #services: WatchServices;
  readonly #sources: Source[];
  readonly #stopped = new AbortController();
  /** On the monotonic clock. Unset until the first tick, and infinite while a check runs. */
  #checkAt: number | undefined;

  constructor(services: WatchServices, project: Project) {
    this.project = project;
    this.since = registerWatch(services, project.id);
    this.#services = services;
    this.#sources = services.incidents.polledSources();
  }

  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  /** Starts what is due, and returns it. */
  tick(): Promise<unknown>[] {
    const started = this.follow();
    if (this.#services.clock.monotonic() < (this.#checkAt ?? -Infinity)) return started;

    // The first check waits for the first look, since logs that are unread are not stale or well.
    const ready = Promise.allSettled(this.#checkAt === undefined ? started : []);
    this.#checkAt = Infinity;
    return [...started, ready.then(() => this.#check())];
  }

  follow(): Promise<void>[] {
    return this.#sources.flatMap((source) => source.follow?.(this) ?? []);
  }

  /** Work that is under way records nothing after this. */
  stop(): void {
    this.#stopped.abort();
  }

  async #check(): Promise<void> {
    const { clock, incidents } = this.#services;
    let nextAt = clock.monotonic() + CHECK_EVERY_MS;
    try {
      const found = await this.#findings();
      if (this.signal.aborted) return;

      const isUrgent = incidents.reportRound({ project: this.project.id }, found);
      if (isUrgent) nextAt = clock.monotonic() + CONFIRM_AFTER_MS;
    } finally {
      this.#checkAt = nextAt;
    }
  }

  /** What each source that can tell has found, by its name. The checks run side by side. */
  async #findings(): Promise<Map<string, Finding[]>> {
    const round = {
      unreachable: this.#services.machines.of(this.project).probe(ANSWERED_WITHIN_MS),
    };
    const failures: Finding[] = [];
    const found = new Map([[failedChecks.name, failures]]);

    const check = async (source: Source): Promise<void> => {
      try {
        const findings = await source.check?.(this, round);
        if (findings) found.set(source.name, findings);
      } catch (error) {
        const title = `The check "${source.name}" cannot run`;
        failures.push({ key: source.name, state: 'failing', title, sample: messageOf(error) });
      }
    };
    await Promise.all(this.#sources.map(check));
    return found;
  }
}
