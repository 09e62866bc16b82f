import { DAY } from '../../../core/base/clock.ts';
import {
  patternsOf,
  sampleOf,
  shapeOf,
  sumOf,
  tallyEvents,
  timeOf,
  type LogEvent,
  type NewLines,
  type Shape,
  type Tally,
} from '../../logs/index.ts';

/** The errors of one shape that one look at a log found. */
export interface Sighting {
  shape: Shape;
  /** The name of the log. */
  place: string;
  sample: string;
  count: number;
  firstAt: number;
  lastAt: number;
}

const OLDEST_BELIEVED_MS = 30 * DAY;
/** They are reported in a transaction, which cannot pause to let the chat go on. */
const MOST_SIGHTINGS = 1000;
const THE_REST = 'Other errors, too many to tell apart';

/** `isBacklog` says that the lines were written while nobody looked, so their own times count. */
export async function sightingsIn(
  { source: place, lines }: NewLines,
  now: number,
  isBacklog: boolean,
): Promise<Sighting[]> {
  const when = ({ first }: LogEvent): number => {
    const time = isBacklog ? timeOf(lines[first] ?? '', now) : undefined;
    return time !== undefined && time < now && time > now - OLDEST_BELIEVED_MS ? time : now;
  };

  const tallies = await tallyEvents(lines, ({ level }) => level === 'error');
  return (await bounded(tallies)).map(({ shape, earliest, latest, starts }) => ({
    shape,
    place,
    sample: sampleOf(lines, earliest),
    count: starts.length,
    firstAt: when(earliest),
    lastAt: when(latest),
  }));
}

/** Too many shapes are joined into patterns first, and the rarest of too many patterns into one. */
async function bounded(tallies: Tally[]): Promise<Omit<Tally, 'level'>[]> {
  if (tallies.length <= MOST_SIGHTINGS) return tallies;

  const patterns = (await patternsOf(tallies)).sort((a, b) => b.starts.length - a.starts.length);
  const rest = patterns.splice(MOST_SIGHTINGS - 1);
  const others = rest.length > 0 ? [{ template: THE_REST, ...sumOf(rest) }] : [];
  return [...patterns, ...others].map((pattern) => ({
    ...pattern,
    shape: shapeOf(pattern.template),
  }));
}
