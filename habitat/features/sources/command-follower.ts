// Follows logs that a command prints. Each run shows the end of the log again, so what is new is
// whatever comes after the lines that the last run ended on.
import { crc32 } from 'node:zlib';
import { SECOND } from '../../core/base/clock.ts';
import { codeOf, JeevesError } from '../../core/base/errors.ts';
import { nameOfCommand, runLogCommand, shellCommandOf } from '../logs/log-commands.ts';
import { decodeLog } from '../logs/log.ts';
import type { LogSources } from '../logs/sources.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { LogCommand } from '../logs/settings.ts';
import type { Cursors, News } from './cursors.ts';
import type { Follower } from './log-watch.ts';

interface CommandCursor {
  /** How many lines the last run printed, and checksums of the last few. */
  count: number;
  ending: number[];
  grewAt: number;
}

const COMMAND = 'command:';
const ENDING_LINES = 20;
const USUAL_LINES = 200;
const CATCH_UP_LINES = 100_000;

const LOCAL_EVERY_MS = 2 * SECOND;
const REMOTE_EVERY_MS = 5 * SECOND;
const RETRY_MS = 15 * SECOND;

export class CommandFollower implements Follower {
  /** Why a command fails, by its name. */
  readonly problems = new Map<string, string>();

  readonly #project: Project;
  readonly #sources: LogSources;
  readonly #cursors: Cursors;
  readonly #dueAt: Map<LogCommand, number>;

  constructor(project: Project, sources: LogSources, cursors: Cursors) {
    this.#project = project;
    this.#sources = sources;
    this.#cursors = cursors;
    this.#dueAt = new Map((project.logCommands ?? []).map((command) => [command, 0]));
    cursors.keepOnly(COMMAND, new Set([...this.#dueAt.keys()].map(keyOf)));
  }

  get lastWrittenAt(): number | undefined {
    const times = this.#cursors.startingWith<CommandCursor>(COMMAND).map(([, c]) => c.grewAt);
    return times.length > 0 ? Math.max(...times) : undefined;
  }

  isDue(now: number): boolean {
    return this.#dueAt.size > 0 && Math.min(...this.#dueAt.values()) <= now;
  }

  async poll(now: number, news: News[], signal: AbortSignal): Promise<void> {
    for (const [command, dueAt] of this.#dueAt) {
      if (dueAt > now) continue;
      const source = nameOfCommand(command);
      this.#dueAt.set(command, now + RETRY_MS);
      try {
        const lines = await this.#readOn(command, now, signal);
        if (lines.length > 0) news.push({ source, lines });
        this.problems.delete(source);
        this.#dueAt.set(command, now + (this.#project.remote ? REMOTE_EVERY_MS : LOCAL_EVERY_MS));
      } catch (error) {
        if (!(error instanceof JeevesError) || codeOf(error) === 'BRIDGE_UNREACHABLE') throw error;
        this.problems.set(source, this.#sources.mask(error.message));
      }
    }
  }

  async #readOn(command: LogCommand, now: number, signal: AbortSignal): Promise<string[]> {
    const source = await this.#sources.sourceOf(this.#project);
    const run = async (count: number): Promise<{ lines: string[]; cut: boolean }> => {
      const { text, cut } = await runLogCommand(source, command, count, signal);
      const output = decodeLog(Buffer.from(text), 'utf-8').trimEnd();
      return { lines: output === '' ? [] : output.split('\n'), cut };
    };

    const cursor = this.#cursors.get<CommandCursor>(keyOf(command));
    const usual = await run(USUAL_LINES);
    let { lines } = usual;
    let start = cursor ? pastEnding(lines, cursor) : lines.length;
    if (cursor && start === 0 && usual.cut && !command.command) {
      ({ lines } = await run(CATCH_UP_LINES));
      start = pastEnding(lines, cursor);
    }

    if (!cursor || start < lines.length) {
      const ending = lines.slice(-ENDING_LINES).map((line) => crc32(line));
      this.#cursors.set(keyOf(command), { count: lines.length, ending, grewAt: now });
    }
    const gained = lines.slice(start).join('\n');
    return gained === '' ? [] : this.#sources.mask(gained).split('\n');
  }
}

function keyOf(command: LogCommand): string {
  return COMMAND + shellCommandOf(command);
}

/** The index of the first line that the last run did not print. */
function pastEnding(lines: string[], { count, ending }: CommandCursor): number {
  // Near the top, part of the ending may have scrolled out of view.
  const endsAt = (end: number): boolean =>
    ending.every((sum, index) => {
      const line = lines[end - ending.length + index];
      return line === undefined || crc32(line) === sum;
    });

  // Output that only grows is tried first, because identical lines would mislead a search.
  if (count <= lines.length && endsAt(count)) return count;
  let end = lines.length;
  while (end > 0 && !endsAt(end)) end--;
  return end;
}
