// When a schedule runs. A time that a clock change skips runs as the gap ends. One that comes twice
// runs once: a single run at whichever pass is next, and a repeating one at the first.
import { Cron } from 'croner';
import { DAY, HOUR, MINUTE, parseDuration } from '../../core/base/clock.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { clip } from '../../core/base/text.ts';
import { momentsOf, nextTimeOfDay } from '../../core/base/wall-clock.ts';

export interface Timing {
  /** Unset for a single run. */
  cron?: string;
  nextAt: number;
}

const SHORTEST_INTERVAL_MS = 5 * MINUTE;
const FURTHEST_MS = 10 * 366 * DAY;
const FORMS =
  'Use a delay ("in 2h"), a local time ("17:30", "2031-05-04T09:00") or cron ("0 9 * * 1-5").';

const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;
const OFFSET = /(?:Z|[+-]\d\d(?::?\d\d)?)$/i;
const DATE_AND_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;

/** Reads a delay, a local time or a cron pattern. */
export function parseTiming(when: string, now: number, timeZone: string): Timing {
  const text = when.trim().replace(/^(in|at) /i, '');
  const invalid = (why: string): JeevesError =>
    new JeevesError('INVALID_INPUT', `"${clip(when, 60)}" ${why}`);

  let timing: Partial<Timing>;
  try {
    timing = readTiming(text, now, timeZone);
  } catch (error) {
    const isCron = text.split(/\s+/).length === 5;
    const detail = isCron ? ` (${messageOf(error).replace('CronPattern: ', '')})` : '';
    throw invalid(`is not a time that I can read${detail}. ${FORMS}`);
  }

  const { cron, nextAt } = timing;
  if (nextAt === undefined) throw invalid('never comes. Check the day and the month.');
  if (nextAt <= now) throw invalid(`is past: it is ${formatTime(now, timeZone)} in ${timeZone}.`);
  if (nextAt > now + FURTHEST_MS) throw invalid('is more than ten years away.');
  if (cron && shortestInterval(cron, now) < SHORTEST_INTERVAL_MS) {
    throw invalid('repeats too often. Leave at least 5 minutes between runs.');
  }
  return { cron, nextAt };
}

function readTiming(text: string, now: number, timeZone: string): Partial<Timing> {
  const delay = parseDuration(text);
  if (delay) return { nextAt: now + Math.round(delay) };

  const [, hour, minute] = TIME_OF_DAY.exec(text) ?? [];
  if (hour)
    return { nextAt: nextTimeOfDay(Number(hour) * HOUR + Number(minute) * MINUTE, now, timeZone) };

  if (DATE_AND_TIME.test(text)) {
    const inUtc = new Cron(text.replace(' ', 'T'), { timezone: 'UTC' }).nextRun(new Date(0));
    if (!inUtc || OFFSET.test(text)) return { nextAt: inUtc?.getTime() };

    const moments = momentsOf(inUtc.getTime(), timeZone);
    return { nextAt: moments.find((moment) => moment > now) ?? moments[0] };
  }
  // Croner would take any other text with a colon for a date, in whatever order of day and month.
  if (text.includes(':')) throw new Error('unknown form');
  return { cron: text, nextAt: nextRun(text, now, timeZone) };
}

function patternOf(cron: string, timezone: string): Cron {
  return new Cron(cron, { timezone, mode: '5-part', fixedTimeRule: 'no-wildcard' });
}

/** The first run after `time`. */
export function nextRun(cron: string, time: number, timeZone: string): number | undefined {
  return patternOf(cron, timeZone).nextRun(new Date(time))?.getTime();
}

/** Runs that are minutes apart show within the first few of any pattern. */
function shortestInterval(cron: string, now: number): number {
  const runs = patternOf(cron, 'UTC').nextRuns(30, new Date(now)).map(Number);
  return Math.min(...runs.slice(1).map((run, index) => run - (runs[index] ?? 0)));
}

/** "Mon 7 Jan, 09:00", with the year when it is not that of `now`. */
export function formatTime(time: number, timeZone: string, now = time): string {
  const format = (moment: number, options: Intl.DateTimeFormatOptions): string =>
    new Intl.DateTimeFormat('en-GB', { timeZone, ...options }).format(moment).replace(',', '');

  const isThisYear = format(time, { year: 'numeric' }) === format(now, { year: 'numeric' });
  const year = isThisYear ? undefined : 'numeric';
  const day = format(time, { weekday: 'short', day: 'numeric', month: 'short', year });
  return `${day}, ${format(time, { timeStyle: 'short' })}`;
}

/** "At 09:00, on weekdays", or "Once". */
export function describeRepeat(cron: string | undefined): string {
  if (!cron) return 'Once';
  return (patternOf(cron, 'UTC').describe() ?? cron)
    .replace(/\.$/, '')
    .replace(/^At (?=every)e/, 'E')
    .replace('Monday, Tuesday, Wednesday, Thursday, and Friday', 'weekdays')
    .replace(/^At \d\d:\d\d$/, '$&, every day');
}
