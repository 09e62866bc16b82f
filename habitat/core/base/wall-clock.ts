// When a zone's clocks show a given time. A "reading" is what they show, held as the moment at
// which clocks in UTC show the same. A clock change makes some readings come twice, and skips others.
import { DAY, SECOND } from './clock.ts';

/** Making a format takes far longer than using one. */
const formats = new Map<string, Intl.DateTimeFormat>();

/** The next moment at which the clocks show a time of day, given as milliseconds since midnight. */
export function nextTimeOfDay(time: number, now: number, timeZone: string): number | undefined {
  const midnight = Math.floor(readingAt(now, timeZone) / DAY) * DAY;
  // Where clocks go back just after midnight, yesterday's last hour comes again.
  return [-1, 0, 1, 2]
    .flatMap((day) => momentsOf(midnight + day * DAY + time, timeZone))
    .find((moment) => moment > now);
}

/** The one or two moments of a reading, in order. For one that is skipped, the end of the gap. */
export function momentsOf(reading: number, timeZone: string): number[] {
  const offsetAt = (moment: number): number => readingAt(moment, timeZone) - moment;
  const before = offsetAt(reading - DAY);
  const after = offsetAt(reading + DAY);

  const moments = [...new Set([reading - before, reading - after])].filter(
    (moment) => readingAt(moment, timeZone) === reading,
  );
  if (moments.length > 0) return moments;

  let [early, late] = [reading - after, reading - before];
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (offsetAt(middle) === before) early = middle;
    else late = middle;
  }
  return [late];
}

export function readingAt(moment: number, timeZone: string): number {
  let format = formats.get(timeZone);
  if (!format) {
    format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
    formats.set(timeZone, format);
  }
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(format.format(moment)) ?? [];
  const offset = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * SECOND;
  return sign === '-' ? moment - offset : moment + offset;
}
