// When a log command runs next. Starting one every few seconds is most of what a watch can cost, so
// on this machine a unit or container that has gone quiet is run only when its bell has rung.
import { MINUTE, SECOND } from '../../../core/base/clock.ts';
import type { Bell, FileSource } from '../../../core/base/file-source.ts';
import { followingOf } from '../log-commands.ts';
import type { LogCommand } from '../settings.ts';

const LOCAL_EVERY_MS = 2 * SECOND;
const REMOTE_EVERY_MS = 5 * SECOND;
const RETRY_MS = 15 * SECOND;
/** A bell can hang without ending, so it is never trusted for longer than this. */
const TRUST_BELL_MS = 2 * MINUTE;
const NEW_BELL_AFTER_MS = MINUTE;

/** All times are on the monotonic clock. */
export class CommandTimer {
  readonly #command: LogCommand;
  /** Whether the last run brought nothing, and left nothing waiting. */
  #isQuiet = false;
  #ranAt = -Infinity;
  #pauseMs = 0;
  #bell: Bell | undefined;
  #bellAt = -Infinity;

  constructor(command: LogCommand) {
    this.#command = command;
  }

  isDue(now: number): boolean {
    const waited = now - this.#ranAt;
    if (waited < this.#pauseMs) return false;
    return !this.#isQuiet || waited >= TRUST_BELL_MS || (this.#bell?.mayHaveRung() ?? true);
  }

  /** The run counts as failed unless `succeed` follows. Returns whether the one before was quiet. */
  begin(now: number, source: FileSource): boolean {
    const wasQuiet = this.#isQuiet;
    const following = followingOf(this.#command);
    const lacksBell = !this.#bell || this.#bell.hasEnded;
    if (wasQuiet && following && lacksBell && now - this.#bellAt >= NEW_BELL_AFTER_MS) {
      this.#bell = source.bell?.(following);
      this.#bellAt = now;
    }
    this.#bell?.reset();
    this.#ranAt = now;
    this.#pauseMs = RETRY_MS;
    this.#isQuiet = false;
    return wasQuiet;
  }

  succeed({ hasLink }: FileSource, isQuiet: boolean): void {
    this.#pauseMs = hasLink ? REMOTE_EVERY_MS : LOCAL_EVERY_MS;
    this.#isQuiet = isQuiet;
  }

  stop(): void {
    this.#bell?.stop();
  }
}
