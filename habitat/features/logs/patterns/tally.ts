import { setImmediate as pause } from 'node:timers/promises';
import { eventsIn, type LogEvent } from './events.ts';
import { findFamilies } from './families.ts';
import type { Level } from './levels.ts';
import { fingerprintOf, shapeOf, sharedText, type Shape } from './shape.ts';
import { eachInTurn, type Pausable } from './slots.ts';

/** The events of one level that have one shape. */
export interface Tally {
  level: Level;
  shape: Shape;
  earliest: LogEvent;
  latest: LogEvent;
  /** The index of each event's first line. */
  starts: number[];
}

export interface Pattern extends Omit<Tally, 'shape'> {
  template: string;
}

/** The chat shares this thread, so long work pauses after this many events. */
const EVENTS_AT_ONCE = 2000;

export async function tallyEvents(
  lines: string[],
  wanted: (event: LogEvent) => boolean,
  signal?: AbortSignal,
): Promise<Tally[]> {
  const tallies = new Map<string, Tally>();
  const cache = new Map<number, Tally>();
  let seen = 0;

  for (const event of eventsIn(lines)) {
    if (++seen % EVENTS_AT_ONCE === 0) await pause(undefined, { signal });
    if (!wanted(event)) continue;

    const { level, message } = event;
    const fingerprint = fingerprintOf(message);
    let tally = cache.get(fingerprint);
    if (tally?.level !== level) {
      const shape = shapeOf(message);
      const key = `${level} ${shape.tokens.join(' ')}`;
      tally = tallies.get(key) ?? { level, shape, earliest: event, latest: event, starts: [] };
      tallies.set(key, tally);
      cache.set(fingerprint, tally);
    }
    tally.latest = event;
    tally.starts.push(event.first);
  }
  return [...tallies.values()];
}

/** Joins the tallies of each level into families. */
export async function patternsOf(tallies: Tally[], signal?: AbortSignal): Promise<Pattern[]> {
  const work = findPatterns(tallies);
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    await pause(undefined, { signal });
  }
}

/** All levels are compared together, since a word that is a name at one level is so at all. */
function* findPatterns(tallies: Tally[]): Pausable<Pattern[]> {
  const patterns: Pattern[] = [];
  yield* eachInTurn(yield* findFamilies(tallies), (family) => {
    for (const [level, members] of Map.groupBy(family, (tally) => tally.level)) {
      const template = sharedText(members.map(({ shape }) => shape));
      patterns.push({ template, level, ...sumOf(members) });
    }
  });
  return patterns;
}

type Events = Pick<Tally, 'earliest' | 'latest' | 'starts'>;

export function sumOf(tallies: Events[]): Events {
  return {
    earliest: tallies.map(({ earliest }) => earliest).reduce((a, b) => (b.first < a.first ? b : a)),
    latest: tallies.map(({ latest }) => latest).reduce((a, b) => (b.first > a.first ? b : a)),
    starts: tallies.flatMap(({ starts }) => starts),
  };
}
