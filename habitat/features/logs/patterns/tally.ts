import { setImmediate as pause } from 'node:timers/promises';
import { eventsIn, type LogEvent } from './events.ts';
import {
  areUnnamed,
  isSameBug,
  originOf,
  signatureOf,
  summaryOf,
  type Signature,
} from './exceptions.ts';
import { findFamilies } from './families.ts';
import type { Level } from './levels.ts';
import { mentionsRequest, shapeOfFailure } from './requests.ts';
import { fingerprintOf, shapeOf, sharedText, type Shape } from './shape.ts';
import { eachInTurn, type Pausable } from './slots.ts';
import { titleOfException, titleOfWording } from './titles.ts';

/** The events of one level that have one shape, and one signature if they have any. */
export interface Tally {
  level: Level;
  shape: Shape;
  signature?: Signature;
  /** Whether any of them was fatal, or a crash. */
  isFatal: boolean;
  earliest: LogEvent;
  latest: LogEvent;
  /** The index of each event's first line. */
  starts: number[];
}

export interface Pattern extends Omit<Tally, 'shape'> {
  template: string;
  /** One line for a person to read. */
  title: string;
}

/** The chat shares this thread, so long work pauses after this many lines. */
const LINES_AT_ONCE = 2000;
/** A signature is compared with this many others of its kind, which keeps the work linear. */
const MOST_COMPARED = 50;

export async function tallyEvents(
  lines: string[],
  wanted: (event: LogEvent) => boolean,
  signal?: AbortSignal,
): Promise<Tally[]> {
  const tallies = new Map<string, Tally>();
  const cache = new Map<number, Tally>();
  let pausedAt = 0;

  for (const event of eventsIn(lines)) {
    if (event.last - pausedAt >= LINES_AT_ONCE) {
      pausedAt = event.last;
      await pause(undefined, { signal });
    }
    if (!wanted(event)) continue;

    const { level, message, exception } = event;
    const isTrouble = level === 'error' || level === 'warn';
    const isPlain = !isTrouble || (!exception && !mentionsRequest(message));
    const fingerprint = isPlain ? fingerprintOf(message) : undefined;
    let tally = fingerprint === undefined ? undefined : cache.get(fingerprint);
    if (tally?.level !== level) {
      const { shape, signature } = isPlain ? { shape: shapeOf(message) } : identify(event);
      const key = `${level} ${shape.tokens.join(' ')} ${signature ? JSON.stringify(signature) : ''}`;
      tally = tallies.get(key);
      tally ??= {
        level,
        shape,
        signature,
        isFatal: false,
        earliest: event,
        latest: event,
        starts: [],
      };
      tallies.set(key, tally);
      if (fingerprint !== undefined) cache.set(fingerprint, tally);
    }
    if (event.isFatal) tally.isFatal = true;
    tally.latest = event;
    tally.starts.push(event.first);
  }
  return [...tallies.values()];
}

/** What an error is grouped by: its signature, or its shape where it has none. */
export function identify({ message, exception }: LogEvent): Pick<Tally, 'shape' | 'signature'> {
  const signature = exception && signatureOf(exception);
  // Two loggers put different words before one exception.
  const wording = exception?.type && !signature ? summaryOf(exception) : message;
  return { shape: shapeOfFailure(wording), signature };
}

/** Joins the tallies of each level into bugs, or into families where they have no signature. */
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
  const families = yield* findFamilies(tallies.filter(({ signature }) => !signature));
  yield* eachInTurn([...families, ...(yield* findBugs(tallies))], (family) => {
    for (const [level, members] of Map.groupBy(family, (tally) => tally.level)) {
      const events = sumOf(members);
      const { signature, shape } = members[0] as Tally;
      const alike = members.filter(
        (one) => !signature || one.shape.tokens.length === shape.tokens.length,
      );
      const template = sharedText(alike.map((one) => one.shape));
      // A value that never varied is worth reading.
      const { message } = events.latest;
      const isConstant = events.starts.length <= 2 && events.earliest.message === message;
      const title = titleOf(isConstant ? message : template, events.latest);
      patterns.push({
        template,
        title,
        level,
        signature,
        ...events,
      });
    }
  });
  return patterns;
}

function* findBugs(tallies: Tally[]): Pausable<Tally[][]> {
  const bugs = new Map<string, { signature: Signature; members: Tally[] }[]>();
  yield* eachInTurn(tallies, (tally) => {
    const { signature } = tally;
    if (!signature) return;

    const key = originOf(signature);
    const rivals = bugs.get(key) ?? [];
    // A line moves once. Two that throw by turns are two places.
    const isElsewhere = (one: (typeof rivals)[number]): boolean =>
      areUnnamed(one.signature, signature) &&
      one.signature.line !== signature.line &&
      (one.members[0] as Tally).latest.first > tally.earliest.first;
    const bug = rivals
      .slice(-MOST_COMPARED)
      .find((one) => isSameBug(one.signature, signature) && !isElsewhere(one));
    if (bug) bug.members.push(tally);
    else rivals.push({ signature, members: [tally] });
    bugs.set(key, rivals);
  });
  return [...bugs.values()].flat().map(({ members }) => members);
}

export function titleOf(template: string, { exception, message }: LogEvent): string {
  return exception ? titleOfException(exception) : titleOfWording(template, message);
}

type Events = Pick<Tally, 'isFatal' | 'earliest' | 'latest' | 'starts'>;

export function sumOf(tallies: Events[]): Events {
  return {
    isFatal: tallies.some(({ isFatal }) => isFatal),
    earliest: tallies.map(({ earliest }) => earliest).reduce((a, b) => (b.first < a.first ? b : a)),
    latest: tallies.map(({ latest }) => latest).reduce((a, b) => (b.first > a.first ? b : a)),
    starts: tallies.flatMap(({ starts }) => starts),
  };
}
