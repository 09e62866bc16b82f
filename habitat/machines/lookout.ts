// Keeps an eye on paths at little cost. It polls, because file events do not cross network disks,
// containers or a bridge. It tells only that something has changed: reading checks what is allowed.
import { statSync, type Stats } from 'node:fs';
import { SECOND } from '../core/base/clock.ts';
import type { FileInfo } from '../core/base/file-source.ts';
import type { BridgeFileInfo } from './bridge-client.ts';
import type { Endpoint } from './bridge-protocol.ts';
import { questionOf, type Answer, type Rounds } from './rounds.ts';

export interface Lookout {
  /** How many files it can be given, and how many folders. */
  readonly mostPaths: number;
  /** Whether another look at the same paths may show a change. It is cheap enough for every second. */
  isDue(): boolean;
  /** Over a link, a look may share a round of up to two seconds ago, or one if it `isUrgent`. */
  look(paths: string[], isUrgent: boolean): Promise<Map<string, Sight>>;
}

export interface Sight {
  /** Changes whenever the path does. */
  stamp: string;
  /** Undefined when it is missing or closed. */
  info?: FileInfo;
  /** How long it had been unchanged when this was seen, if its machine says. */
  restedMs?: number;
}

/** A little under two ticks of a watch, and under one. */
const USUAL_AGE_MS = 1.9 * SECOND;
const URGENT_AGE_MS = 0.9 * SECOND;

export function localLookout(): Lookout {
  let seen: [string, Stats | undefined][] = [];
  return {
    mostPaths: 50,
    isDue: () => seen.some(([path, stats]) => !isSame(stats, statOf(path))),
    async look(paths) {
      seen = paths.map((path) => [path, statOf(path)]);
      return new Map(seen.map(([path, stats]) => [path, sightOfStats(stats)]));
    },
  };
}

export function remoteLookout(rounds: Rounds, endpoint: () => Endpoint): Lookout {
  let questions = new Map<string, string>();
  let seenAt = -Infinity;
  return {
    mostPaths: 500,
    isDue: () => rounds.takenAt !== seenAt || rounds.isOlderThan(USUAL_AGE_MS),
    async look(paths, isUrgent) {
      // Its caller has just seen a new path, and an older answer would make a file seem to shrink.
      const hasNew = paths.some((path) => !questions.has(path));
      if (hasNew || paths.length !== questions.size) {
        questions = new Map(paths.map((path) => [path, questionOf('fs_stat', { path })]));
      }
      const maxAgeMs = hasNew ? 1 : isUrgent ? URGENT_AGE_MS : USUAL_AGE_MS;
      const answers = await rounds.ask(endpoint, [...questions.values()], maxAgeMs);
      seenAt = rounds.takenAt;
      return new Map([...questions.keys()].map((path, at) => [path, sightOfAnswer(answers[at])]));
    },
  };
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    // Whoever reads the path finds out why it is closed.
    return undefined;
  }
}

/** Any write, rename or change of rights moves `ctimeMs`, but it is only as fine as the system's tick. */
function isSame(a: Stats | undefined, b: Stats | undefined): boolean {
  return a?.ctimeMs === b?.ctimeMs && a?.size === b?.size && a?.ino === b?.ino;
}

function sightOfStats(stats: Stats | undefined): Sight {
  if (!stats) return { stamp: '' };
  const { ino, size, mtimeMs, ctimeMs } = stats;
  return {
    stamp: `${ino}:${size}:${mtimeMs}:${ctimeMs}`,
    info: { size, modifiedAt: mtimeMs, isDirectory: stats.isDirectory(), identity: String(ino) },
  };
}

function sightOfAnswer({ data, code = '', at }: Answer = {}): Sight {
  if (!data) return { stamp: code };
  const { size, modified, isDirectory, identity } = data as BridgeFileInfo;
  const modifiedAt = Date.parse(modified);
  return {
    stamp: `${identity}:${size}:${modified}`,
    info: { size, modifiedAt, isDirectory, identity },
    restedMs: at === undefined ? undefined : at - modifiedAt,
  };
}
