import type { Clock } from '../../../core/base/clock.ts';
import type { Logger } from '../../../core/base/logger.ts';
import type { Project } from '../../../core/workspace/config.ts';
import type { LogContext } from '../visit.ts';
import type { Cursors } from './cursors.ts';

/** The lines that one log has gained, with their secrets masked. */
export interface NewLines {
  source: string;
  lines: string[];
  /** When the last of them was written, if that is known. */
  writtenAt?: number;
  /** Tells the owner what of this log will never be read, and why. */
  skipped?: string;
}

/** Reads on in one kind of log: files, or the output of commands. */
export interface Reader {
  /** Why a log or a pattern cannot be read, by its name. */
  readonly problems: Map<string, string>;
  readonly lastWrittenAt: number | undefined;
  /** Whether older lines wait for `catchUp`. */
  readonly isBehind?: boolean;
  isDue(): boolean;
  /** Moves its cursors on, and returns the lines that they passed. */
  read(signal: AbortSignal): Promise<NewLines[]>;
  /** Reads a little of what was put off to get to the newest lines first. */
  catchUp?(signal: AbortSignal): Promise<NewLines[]>;
  /** Ends the processes that it has left running. */
  close?(): void;
}

export interface ReaderContext extends LogContext {
  clock: Clock;
  logger: Logger;
  project: Project;
  cursors: Cursors;
}
