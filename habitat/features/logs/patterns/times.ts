import { DAY } from '../../../core/base/clock.ts';

const CLOCK = String.raw`(\d\d:\d\d:\d\d)(?:[.,]\d+)?`;
const ZONE = String.raw`(?: ?(Z\b|UTC|[+-]\d\d:?\d\d))?`;

const YEAR_FIRST = new RegExp(String.raw`(\d{4})[-/.](\d\d)[-/.](\d\d)[T _]${CLOCK}${ZONE}`);
/** Access logs, PHP, Tomcat and Redis. */
const DAY_FIRST = new RegExp(String.raw`(\d\d)[-/ ]([A-Z][a-z]{2})[-/ ](\d{4})[: ]${CLOCK}${ZONE}`);
/** Syslog and ctime. */
const MONTH_FIRST = new RegExp(String.raw`([A-Z][a-z]{2}) +(\d\d?) ${CLOCK}(?: (\d{4})\b)?`);
const TIME_FIELD = /\b(?:time|ts|timestamp|t|asctime|date)"?(?:: ?|=)"?([^",}]{10,40})/;
const EPOCH = /^\d{10}(?:\d{3})?(?=[\s.]|$)/;

const LONGEST_HEADER = 100;

/** When a line says that it was written. A time with no zone is taken as this machine's. */
export function timeOf(line: string, now: number): number | undefined {
  const field = line.startsWith('{') || /^\w+=/.test(line) ? TIME_FIELD.exec(line)?.[1] : undefined;
  const time = parse(field ?? line.slice(0, LONGEST_HEADER), now);
  return Number.isNaN(time) ? undefined : time;
}

function parse(text: string, now: number): number {
  const yearFirst = YEAR_FIRST.exec(text);
  if (yearFirst) {
    const [, year, month, day, clock, zone = ''] = yearFirst;
    return Date.parse(`${year}-${month}-${day}T${clock}${zone === 'UTC' ? 'Z' : zone}`);
  }

  const dayFirst = DAY_FIRST.exec(text);
  if (dayFirst) return Date.parse(dayFirst.slice(1).join(' '));

  const monthFirst = MONTH_FIRST.exec(text);
  if (monthFirst) {
    const [, month, day, clock, stated] = monthFirst;
    const inYear = (year: number): number => Date.parse(`${day} ${month} ${year} ${clock}`);
    if (stated) return inYear(Number(stated));

    const thisYear = new Date(now).getFullYear();
    return inYear(thisYear) > now + DAY ? inYear(thisYear - 1) : inYear(thisYear);
  }

  const [epoch = ''] = EPOCH.exec(text) ?? [];
  return epoch ? Number(epoch.padEnd(13, '0')) : Number.NaN;
}

export interface Span {
  from: number;
  to: number;
}

const LINES_TRIED = 200;

/** From the first time in the lines to the last. Undefined when they have none, or only one. */
export function spanOf(lines: string[], now: number): Span | undefined {
  const ends = [...lines.slice(0, LINES_TRIED), ...lines.slice(-LINES_TRIED)];
  const times = ends.flatMap((line) => timeOf(line, now) ?? []);
  const [from = 0, to = 0] = [times[0], times.at(-1)];
  return from < to ? { from, to } : undefined;
}

const BARS = '▂▃▄▅▆▇█';
const NOTHING = '▁';
const WIDTH = 12;

/** How the times spread over the span. The lowest bar means none at all. */
export function sparkline(times: number[], { from, to }: Span): string {
  const counts = Array.from({ length: WIDTH }, () => 0);
  for (const time of times) {
    const slot = Math.min(
      WIDTH - 1,
      Math.max(0, Math.floor(((time - from) / (to - from)) * WIDTH)),
    );
    counts[slot] = (counts[slot] ?? 0) + 1;
  }

  const highest = Math.max(...counts);
  return counts
    .map((count) => (count === 0 ? NOTHING : BARS[Math.ceil((count / highest) * BARS.length) - 1]))
    .join('');
}
