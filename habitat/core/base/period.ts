// A stretch of the past as people type it: "2h", "yesterday 14:30", "monday", "2030-01-07".
import { DAY, HOUR, MINUTE, parseDuration, SECOND } from './clock.ts';
import { JeevesError } from './errors.ts';
import { clip, collapseSpaces } from './text.ts';
import { plainForm, unquoted, withoutEndPunctuation } from './typing.ts';
import { momentsOf, readingAt } from './wall-clock.ts';

/** Milliseconds since the epoch. Both ends belong to it, and one that is left out is open. */
export interface Period {
  since?: number;
  until?: number;
}

/** What a typed time stands for: a whole day, the minute of "14:30", or the instant of "2h". */
interface Stretch {
  from: number;
  to: number;
}

const FORMS = 'Use an age ("2h"), a time ("14:30", "yesterday 9pm") or a day ("2030-01-07").';
const LONGEST_TIME = 60;

const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ');
const MONTHS =
  'january february march april may june july august september october november december'.split(
    ' ',
  );

/** Where they begin and end, in hours from today's midnight. */
const PARTS_OF_DAY = new Map([
  ['overnight', [-6, 9]],
  ['last night', [-6, 9]],
  ['this morning', [0, 12]],
]);

const WITH_OFFSET =
  /^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(z|utc|[+-]\d\d:?\d\d)$/;
const CLOCK = /(?:^|,? |(?<=\d)t)(?:at )?(\d\d?)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?)? ?([ap]m)?$/;

/** Reads both ends in the owner's zone. Throws INVALID_INPUT with the forms that it takes. */
export function parsePeriod(
  typed: { since?: string; until?: string },
  now: number,
  timeZone: string,
): Period {
  const read = (text: string, after?: number): Stretch => {
    const stretch = stretchOf(text, now, timeZone, after);
    if (stretch) return stretch;
    throw new JeevesError(
      'INVALID_INPUT',
      `"${clip(text, 60)}" is not a time that I can read. ${FORMS}`,
    );
  };
  const since = typed.since ? read(typed.since).from : undefined;
  const until = typed.until ? read(typed.until, since).to : undefined;

  if (since !== undefined && since > now) {
    throw new JeevesError(
      'INVALID_INPUT',
      `"${typed.since}" is still to come. Give a time that is past.`,
    );
  }
  if (since !== undefined && until !== undefined && until < since) {
    throw new JeevesError(
      'INVALID_INPUT',
      `"${typed.until}" is before "${typed.since}". Swap them.`,
    );
  }
  return { ...(since !== undefined && { since }), ...(until !== undefined && { until }) };
}

/** Whether `parsePeriod` can read a text as one of its ends. */
export function isTime(text: string, now: number): boolean {
  return stretchOf(text, now, 'UTC') !== undefined;
}

/** Takes "since …" and "until …" off the end of a command's words, in either order. */
export function splitPeriod(text: string): { rest: string; since?: string; until?: string } {
  const found: { rest: string; since?: string; until?: string } = { rest: text.trim() };
  for (;;) {
    const last = [...found.rest.matchAll(/(?<=^|\s)(?:--|[—–])?(since|until)[\s=:]+/gi)].at(-1);
    const end = last?.[1]?.toLowerCase() as 'since' | 'until';
    // A word inside quotes is part of what is quoted.
    const isQuoted = /^[^"“”«»]*["“«][^"“”«»]*$/.test(found.rest.slice(0, last?.index));
    if (!last || isQuoted || end in found) return found;
    found[end] = found.rest.slice(last.index + last[0].length);
    found.rest = found.rest.slice(0, last.index).trim();
  }
}

/** A time with no day is the first after `after`, when that is given, and else the last that is past. */
function stretchOf(
  typed: string,
  now: number,
  timeZone: string,
  after?: number,
): Stretch | undefined {
  if (typed.length > LONGEST_TIME) return undefined;
  const plain = withoutEndPunctuation(collapseSpaces(plainForm(unquoted(typed.trim()) ?? typed)));
  const age = ageIn(plain);
  if (age !== undefined) return { from: now - age, to: now - age };

  const text = plain
    .toLowerCase()
    .replace(/\bnoon$/, '12:00')
    .replace(/\bmidnight$/, '0:00');
  const [, date, time, offset] = WITH_OFFSET.exec(text) ?? [];
  if (date && offset) {
    const at = Date.parse(`${date}T${time}${/\d/.test(offset) ? offset : 'Z'}`);
    return Number.isNaN(at) || dayOf(date, 0) === undefined ? undefined : { from: at, to: at };
  }

  const midnightOf = (moment: number): number =>
    Math.floor(readingAt(moment, timeZone) / DAY) * DAY;
  const today = midnightOf(now);
  const between = (from: number, to: number): Stretch => ({
    from: momentsOf(from, timeZone)[0] as number,
    to: (momentsOf(to, timeZone)[0] as number) - 1,
  });

  const [first, last = 0] = PARTS_OF_DAY.get(text) ?? [];
  if (first !== undefined) return between(today + first * HOUR, today + last * HOUR);

  const clock = clockIn(text);
  if (clock?.day === '') {
    const days =
      after === undefined ? [today, today - DAY] : [midnightOf(after), midnightOf(after) + DAY];
    return days
      .map((day) => between(day + clock.at, day + clock.at + clock.length))
      .find(({ from, to }) => (after === undefined ? from <= now : to >= after));
  }
  const day = dayOf(clock?.day ?? text, today);
  if (day === undefined) return undefined;
  return clock ? between(day + clock.at, day + clock.at + clock.length) : between(day, day + DAY);
}

function ageIn(text: string): number | undefined {
  if (/^now$/i.test(text)) return 0;
  const span = text.replace(/^(?:-|(?:the )?(?:last|past) )| ago$/gi, '');
  return parseDuration(span.replace(/^(?:an? )?(?=(?:minute|hour|day|week)$)/i, '1 '));
}

/** The time of day that a text ends with, and the words before it. A bare number is none. */
function clockIn(text: string): { day: string; at: number; length: number } | undefined {
  const match = CLOCK.exec(text);
  const [, hours, minutes, seconds, half] = match ?? [];
  if (!match || !(minutes ?? half)) return undefined;
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59)
    return undefined;

  const hour = half ? (Number(hours) % 12) + (half === 'pm' ? 12 : 0) : Number(hours);
  const at = hour * HOUR + Number(minutes ?? 0) * MINUTE + Number(seconds ?? 0) * SECOND;
  return { day: text.slice(0, match.index), at, length: seconds ? SECOND : MINUTE };
}

/** The reading at a day's midnight. A weekday, or a date with no year, is the last that has begun. */
function dayOf(text: string, today: number): number | undefined {
  if (text === 'today') return today;
  if (text === 'yesterday') return today - DAY;

  const weekday = indexOfName(WEEKDAYS, text.replace(/^last /, ''));
  if (weekday >= 0) {
    const back = (new Date(today).getUTCDay() - weekday + 7) % 7;
    return today - (back === 0 && text.startsWith('last') ? 7 : back) * DAY;
  }

  const {
    year,
    month,
    name = '',
    day,
  } = (
    /^(?<year>\d{4})[-/](?<month>\d\d?)[-/](?<day>\d\d?)$/.exec(text) ??
    /^(?<day>\d\d?)(?:st|nd|rd|th)? (?<name>[a-z]+),?(?: (?<year>\d{4}))?$/.exec(text) ??
    /^(?<name>[a-z]+) (?<day>\d\d?)(?:st|nd|rd|th)?,?(?: (?<year>\d{4}))?$/.exec(text)
  )?.groups ?? {};
  const monthIndex = month ? Number(month) - 1 : indexOfName(MONTHS, name);
  const thisYear = new Date(today).getUTCFullYear();
  // A day that the month lacks would run on into the next.
  return (year ? [Number(year)] : [thisYear, thisYear - 1])
    .map((one) => Date.UTC(one, monthIndex, Number(day)))
    .find((date) => new Date(date).getUTCMonth() === monthIndex && (year || date <= today));
}

function indexOfName(names: string[], typed: string): number {
  return typed.length < 3 ? -1 : names.findIndex((name) => name.startsWith(typed));
}
