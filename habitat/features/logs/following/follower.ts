// Follows a project's logs. Cursors are saved in the transaction that records what was found past
// them, so a crash neither loses a line nor hands one over twice.
import { MINUTE, SECOND } from '../../../core/base/clock.ts';
import { messageOf } from '../../../core/base/errors.ts';
import type { Project } from '../../../core/workspace/config.ts';
import type { Services } from '../../services.ts';
import { logContext } from '../context.ts';
import { CommandReader } from './command-reader.ts';
import { Cursors } from './cursors.ts';
import { FileReader } from './file-reader.ts';
import type { NewLines, Reader, ReaderContext } from './reader.ts';

type FollowerServices = Pick<Services, 'clock' | 'logger' | 'database' | 'machines' | 'workspace'>;

/**
 * Goes through what a look found, and returns the function that records it. `isBacklog` says that
 * the lines were written while nobody looked.
 */
type Examine = (found: NewLines[], isBacklog: boolean) => Promise<() => void>;

const RETRY_MS = 5 * SECOND;
/** What is found after this long without a look, as after a restart or a sleep, is a backlog. */
const BACKLOG_AFTER_MS = MINUTE;
/** A file is noticed at one look and read at the next, and its last event may wait for a third. */
const LOOKS_TO_CATCH_UP = 3;

/** One for the project's files and one for its commands, so that a slow command holds up no file. */
export function followLogs(services: FollowerServices, project: Project): LogFollower[] {
  return [FileReader, CommandReader].map((kind) => new LogFollower(services, project, kind));
}

export class LogFollower {
  readonly #services: FollowerServices;
  readonly #project: Project;
  readonly #kind: new (context: ReaderContext) => Reader;
  #cursors!: Cursors;
  #reader!: Reader;
  #failure: string | undefined;
  #retryAt = -Infinity;
  /** A date, because the monotonic clock stands still while the machine sleeps. */
  #upToDateAt = -Infinity;
  #backlogLooks = 0;

  constructor(
    services: FollowerServices,
    project: Project,
    kind: new (context: ReaderContext) => Reader,
  ) {
    this.#services = services;
    this.#project = project;
    this.#kind = kind;
    this.#resume();
  }

  get lastWrittenAt(): number | undefined {
    return this.#reader.lastWrittenAt;
  }

  /** Why a log cannot be read, by its name. */
  get problems(): Map<string, string> {
    return this.#failure ? new Map([['logs', this.#failure]]) : this.#reader.problems;
  }

  /** Whether a look might find something. It is cheap enough to ask every second. */
  isDue(): boolean {
    const { clock, machines } = this.#services;
    if (clock.monotonic() < this.#retryAt) return false;

    const wasAway = clock.now() - this.#upToDateAt > BACKLOG_AFTER_MS;
    if (wasAway) this.#backlogLooks = LOOKS_TO_CATCH_UP;
    if (this.#reader.isDue()) return true;

    // Over a link, a reader that is not due is only waiting for its turn, and may still be behind.
    if (this.#backlogLooks > 0 && !wasAway && !machines.of(this.#project).hasLink) {
      this.#backlogLooks = 0;
    }
    this.#upToDateAt = clock.now();
    return false;
  }

  /** Reads on. A failure shows in `problems`, and the same lines come again at the next look. */
  async look(signal: AbortSignal, examine: Examine): Promise<void> {
    const { clock, database, logger } = this.#services;
    const startedAt = clock.now();
    try {
      const found = await this.#reader.read(signal);
      const isBacklog = this.#backlogLooks-- > 0 || Boolean(this.#reader.isBehind);
      const record = await examine(found, isBacklog);

      signal.throwIfAborted();
      if (this.#cursors.hasUnsaved) {
        database.transaction(() => {
          record();
          this.#cursors.save();
        });
      }
      this.#failure = undefined;
      this.#upToDateAt = startedAt;
    } catch (error) {
      if (signal.aborted) return;
      if (!this.#failure) logger.warn('A watch failed', { project: this.#project.id, error });
      this.#failure = messageOf(error);
      this.#retryAt = clock.monotonic() + RETRY_MS;
      this.#resume();
    }
  }

  /** Goes back to what is on disk, so that whatever was read and not recorded is read again. */
  #resume(): void {
    const { clock, logger, database } = this.#services;
    const project = this.#project;
    const cursors = (this.#cursors = new Cursors(database, project.id));
    this.#reader = new this.#kind({
      ...logContext(this.#services),
      clock,
      logger,
      project,
      cursors,
    });
  }
}
