import { DAY } from '../../base/clock.ts';
import { sampleOf, type LogEvent } from '../../projects/logs/patterns/events.ts';
import type { Shape } from '../../projects/logs/patterns/shape.ts';
import { tallyEvents } from '../../projects/logs/patterns/tally.ts';
import { timeOf } from '../../projects/logs/patterns/times.ts';
import type { News } from './cursors.ts';

/** The errors of one shape that one look at a log found. */
export interface Sighting {
  shape: Shape;
  source: string;
  sample: string;
  count: number;
  firstAt: number;
  lastAt: number;
}

const OLDEST_BELIEVED_MS = 30 * DAY;

/** `isBacklog` says that the lines were written while nobody looked, so their own times count. */
export async function sightingsIn(
  { source, lines }: News,
  now: number,
  isBacklog: boolean,
): Promise<Sighting[]> {
  const when = ({ first }: LogEvent): number => {
    const time = isBacklog ? timeOf(lines[first] ?? '', now) : undefined;
    return time !== undefined && time < now && time > now - OLDEST_BELIEVED_MS ? time : now;
  };

  const tallies = await tallyEvents(lines, ({ level }) => level === 'error');
  return tallies.map(({ shape, earliest, latest, starts }) => ({
    shape,
    source,
    sample: sampleOf(lines, earliest),
    count: starts.length,
    firstAt: when(earliest),
    lastAt: when(latest),
  }));
}
