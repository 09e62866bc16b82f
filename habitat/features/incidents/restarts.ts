// A restart that the owner asked for raises nothing. It excuses only what any restart brings about,
// and only for a while, so a new bug or an app that stays down is still told.
import { MINUTE, SECOND } from '../../core/base/clock.ts';
import type { IncidentsContext } from './context.ts';
import type { Report } from './report.ts';

/** When a restart was asked for, and by when the app has to be back. */
interface Restart {
  from: number;
  until: number;
}

const COMES_BACK_WITHIN_MS = MINUTE;
const RENEW_EVERY_MS = 20 * SECOND;

/** What programs log as an error when they are told to stop, or find their neighbour stopped. */
const STOPPING =
  /\bSIG(?:TERM|INT|QUIT|HUP|KILL)\b|\b(?:KeyboardInterrupt|SystemExit|CancelledError|ECONNREFUSED)\b|shutting down|server closed|context canceled|connection refused|signal: (?:terminated|interrupt)/i;

export class Restarts {
  readonly #context: Pick<IncidentsContext, 'clock' | 'database' | 'logger'>;

  constructor(context: Pick<IncidentsContext, 'clock' | 'database' | 'logger'>) {
    this.#context = context;
  }

  /** Gives the app this long from now to be back. A later call replaces it, and 0 ends it. */
  expect(project: string, withinMs = COMES_BACK_WITHIN_MS): void {
    const now = this.#context.clock.now();
    const restart: Restart = { from: this.expected(project)?.from ?? now, until: now + withinMs };
    this.#context.database.saveSetting(`restart:${project}`, restart);
  }

  /** Expects a restart while `work` runs, and for `withinMs` after it. */
  async during<T>(project: string, work: () => Promise<T>, withinMs?: number): Promise<T> {
    const { clock, logger } = this.#context;
    // A full disk may be the very reason for the restart, so it must not stand in the way.
    const expect = (ms?: number): void => {
      try {
        this.expect(project, ms);
      } catch (error) {
        logger.error('Could not note a restart', { project, error });
      }
    };
    // It is renewed in short steps, so that it soon runs out if Jeeves is killed meanwhile.
    let cancel = (): void => {};
    const renew = (): void => {
      expect();
      cancel = clock.after(RENEW_EVERY_MS, renew);
    };

    renew();
    try {
      return await work();
    } finally {
      cancel();
      expect(withinMs);
    }
  }

  /** The restart that is expected at this time, if there is one. */
  expected(project: string, at = this.#context.clock.now()): Restart | undefined {
    const restart = this.#context.database.setting<Restart>(`restart:${project}`);
    return restart && at >= restart.from && at < restart.until ? restart : undefined;
  }

  /** Whether a report is only what an expected restart brings about. */
  excuses(report: Report): boolean {
    const { project } = report.subject;
    if (project === undefined || !('title' in report)) return false;
    if (report.state) return report.down === 'app' && Boolean(this.expected(project));

    const isUsual = report.down === 'app' || report.isSymptom || STOPPING.test(report.title);
    return Boolean(
      isUsual && this.expected(project, report.firstAt) && this.expected(project, report.lastAt),
    );
  }
}
