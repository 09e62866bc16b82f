// Times as the owner's clocks showed them.
import { DAY } from '../../core/base/clock.ts';
import { readingAt } from '../../core/base/wall-clock.ts';

const DAY_FORMAT = { weekday: 'short', day: 'numeric', month: 'short', timeZone: 'UTC' } as const;

/** "2030-01-07 09:00:00". */
export function stampOf(time: number, timeZone: string): string {
  return new Date(readingAt(time, timeZone)).toISOString().slice(0, 19).replace('T', ' ');
}

/** "09:00". */
export function timeOf(time: number, timeZone: string): string {
  return stampOf(time, timeZone).slice(11, 16);
}

/** "Mon 7 Jan". */
export function dayOf(time: number, timeZone: string): string {
  return new Date(readingAt(time, timeZone))
    .toLocaleDateString('en-GB', DAY_FORMAT)
    .replace(',', '');
}

/** With its day, unless that is today. */
export function momentOf(time: number, now: number, timeZone: string): string {
  const [day, today] = [time, now].map((one) => Math.floor(readingAt(one, timeZone) / DAY));
  return `${day === today ? '' : `${dayOf(time, timeZone)} `}${timeOf(time, timeZone)}`;
}
