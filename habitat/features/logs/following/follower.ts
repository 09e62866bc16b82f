// Follows a project's logs. Cursors are saved in the transaction that records what was found past
// them, so a crash neither loses a line nor hands one over twice.
import { MINUTE, SECOND } from '../../../core/base/clock.ts';
import { messageOf } from '../../../core/base/errors.ts';
import type { Project } from '../../../core/workspace/config.ts';
import type { Services } from '../../services.ts';
import { logContext } from '../visit.ts';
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
/** What one look reads may be held back for the next. */
const LOOKS_TO_CATCH_UP = 2;
/** Older lines get what is left of this much of a look, so that the next look is on time. */
const CATCH_UP_MS = 600;
const CATCH_UP_STEPS = 16;

export interface LogFollower extends Pick<Reader, 'problems' | 'lastWrittenAt'> {
  /** Whether a look might find something. It is cheap enough to ask every second. */
  isDue(): boolean;
  /** Reads on. A failure shows in `problems`, and the same lines come again at the next look. */
  look(signal: AbortSignal, examine: Examine): Promise<void>;
}

/** One for the project's files and one for its commands, so that a slow command holds up no file. */
export function followLogs(services: FollowerServices, project: Project): LogFollower[] {
  return [FileReader, CommandReader].map((kind) => follow(services, project, kind));
}

function follow(
  services: FollowerServices,
  project: Project,
  Kind: new (context: ReaderContext) => Reader,
): LogFollower {
  const { clock, logger, database, machines } = services;
  const context = { ...logContext(services), clock, logger, project };
  const { hasLink } = machines.of(project);
  let cursors = new Cursors(database, project.id);
  let reader = new Kind({ ...context, cursors });
  let failure: string | undefined;
  let retryAt = -Infinity;
  /** A date, because the monotonic clock stands still while the machine sleeps. */
  let upToDateAt = -Infinity;
  let backlogLooks = 0;
  const close = (): void => reader.close?.();

  return {
    get lastWrittenAt() {
      return reader.lastWrittenAt;
    },
    get problems() {
      return failure ? new Map([['logs', failure]]) : reader.problems;
    },

    isDue() {
      if (clock.monotonic() < retryAt) return false;
      const wasAway = clock.now() - upToDateAt > BACKLOG_AFTER_MS;
      if (wasAway) backlogLooks = LOOKS_TO_CATCH_UP;
      if (reader.isDue()) return true;

      // Over a link, a reader that is not due is only waiting its turn, and may still be behind.
      if (!wasAway && !hasLink) backlogLooks = 0;
      upToDateAt = clock.now();
      return false;
    },

    async look(signal, examine) {
      signal.addEventListener('abort', close);
      const startedAt = clock.now();
      const until = clock.monotonic() + CATCH_UP_MS;
      const take = async (found: NewLines[], isBacklog: boolean): Promise<void> => {
        const record = await examine(found, isBacklog);
        signal.throwIfAborted();
        if (!cursors.hasUnsaved) return;
        database.transaction(() => {
          record();
          cursors.save();
        });
      };

      try {
        await take(await reader.read(signal), backlogLooks-- > 0);
        for (let step = 0; step < CATCH_UP_STEPS && reader.isBehind; step++) {
          await take((await reader.catchUp?.(signal)) ?? [], true);
          if (clock.monotonic() > until) break;
        }
        failure = undefined;
        upToDateAt = startedAt;
      } catch (error) {
        if (signal.aborted) return;
        if (!failure) logger.warn('A watch failed', { project: project.id, error });
        failure = messageOf(error);
        retryAt = clock.monotonic() + RETRY_MS;
        // It goes back to what is on disk, so that what was read and not recorded is read again.
        close();
        cursors = new Cursors(database, project.id);
        reader = new Kind({ ...context, cursors });
      }
    },
  };
}
