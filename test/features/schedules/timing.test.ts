import { describe, expect, it } from 'vitest';
import {
  describeRepeat,
  nextRun,
  parseTiming,
} from '../../../habitat/features/schedules/timing.ts';

const ZONE = 'America/New_York';
const NOW = Date.parse('2030-01-07T15:00Z');

function runsFrom(start, cron, count) {
  let time = Date.parse(start);
  return Array.from({ length: count }, () => {
    time = nextRun(cron, time, ZONE);
    return new Date(time).toISOString().slice(5, 16);
  });
}

describe('a time', () => {
  it.each([
    ['in 2h', '2030-01-07T17:00Z'],
    ['90 minutes', '2030-01-07T16:30Z'],
    ['in 1 hour and 5 min', '2030-01-07T16:05Z'],
    ['17:30', '2030-01-07T22:30Z'],
    ['at 9:00', '2030-01-08T14:00Z'],
    ['2030-07-01 09:00', '2030-07-01T13:00Z'],
    ['2030-07-01T09:00:00+02:00', '2030-07-01T07:00Z'],
  ])('"%s" runs once, at %s', (when, expected) => {
    expect(parseTiming(when, NOW, ZONE)).toEqual({ nextAt: Date.parse(expected) });
  });

  it.each([
    ['soon', 'not a time that I can read'],
    ['in 2 months', 'not a time that I can read'],
    ['01/02/2031 09:00', 'not a time that I can read'],
    ['2030-02-30T09:00', 'not a time that I can read'],
    ['25:00', 'not a time that I can read'],
    ['0 25 * * *', 'hour'],
    ['* * * * * *', 'not a time that I can read'],
    ['2030-01-07T09:00', 'is past: it is Mon 7 Jan, 10:00 in America/New_York'],
    ['0 0 30 2 *', 'never comes'],
    ['* 9 * * *', 'too often'],
    ['99999 days', 'ten years'],
  ])('"%s" is refused with its cause', (when, cause) => {
    expect(() => parseTiming(when, NOW, ZONE)).toThrow(cause);
  });

  it.each([
    ['0 9 * * 1-5', 'At 09:00, on weekdays'],
    ['30 7 * * *', 'At 07:30, every day'],
    ['*/15 * * * *', 'Every 15 minutes'],
  ])('"%s" reads as "%s"', (cron, text) => {
    expect(describeRepeat(cron)).toBe(text);
  });
});

describe('across a clock change', () => {
  it('nine stays nine', () => {
    expect(runsFrom('2030-03-08T00:00Z', '0 9 * * 1-5', 2)).toEqual(['03-08T14:00', '03-11T13:00']);
  });

  it('a skipped time runs as the gap ends', () => {
    const runs = runsFrom('2030-03-10T00:00Z', '30 2,14 * * *', 3);

    expect(runs).toEqual(['03-10T07:00', '03-10T18:30', '03-11T06:30']);
  });

  it('a time that comes twice runs once', () => {
    const runs = runsFrom('2030-11-03T00:00Z', '30 1,13 * * *', 3);

    expect(runs).toEqual(['11-03T05:30', '11-03T18:30', '11-04T06:30']);
  });

  it('an hourly pattern misses no hour', () => {
    const runs = runsFrom('2030-11-03T05:00Z', '30 * * * *', 3);

    expect(runs).toEqual(['11-03T05:30', '11-03T06:30', '11-03T07:30']);
  });
});

describe('a single run near a clock change', () => {
  it.each([
    ['01:40', 'in the first pass', '2030-11-03T01:10-05:00', '2030-11-03T01:40-05:00'],
    ['01:40', 'late in the first pass', '2030-11-03T01:50-05:00', '2030-11-03T01:40-06:00'],
    ['01:40', 'in the second pass', '2030-11-03T01:10-06:00', '2030-11-03T01:40-06:00'],
    ['01:40', 'after both', '2030-11-03T01:50-06:00', '2030-11-04T01:40-06:00'],
    ['2030-11-03 01:40', 'in the second pass', '2030-11-03T01:10-06:00', '2030-11-03T01:40-06:00'],
    ['2030-11-03T01:40-06:00', 'the day before', '2030-11-02T12:00Z', '2030-11-03T01:40-06:00'],
    ['02:30', 'before it is skipped', '2030-03-10T01:10-06:00', '2030-03-10T03:00-05:00'],
  ])('at %s, asked %s, is when the clock next shows that', (when, _name, now, expected) => {
    expect(parseTiming(when, Date.parse(now), 'America/Chicago').nextAt).toBe(Date.parse(expected));
  });

  it.each([
    ['America/Chicago', '2030-11-03T07:00Z'],
    ['America/Chicago', '2030-03-10T08:00Z'],
    ['Australia/Lord_Howe', '2030-04-06T15:00Z'],
    ['Australia/Lord_Howe', '2030-10-05T15:30Z'],
    ['America/Santiago', '2030-04-07T03:00Z'],
    ['America/Santiago', '2030-09-08T04:00Z'],
    ['Antarctica/Troll', '2030-10-27T01:00Z'],
  ])('agrees with watching the clocks of %s around %s', (timeZone, change) => {
    const step = 10 * 60_000;
    const format = new Intl.DateTimeFormat('sv', {
      timeZone,
      dateStyle: 'short',
      timeStyle: 'short',
    });
    const ticks = Array.from({ length: 200 }, (_, n) => {
      const at = Date.parse(change) + (n - 15) * step;
      return { at, shown: Date.parse(`${format.format(at)}Z`) };
    });
    expect(ticks[15].shown - ticks[14].shown).not.toBe(step);
    /** The readings that the clocks show, or jump over, on coming to a tick. */
    const reached = (n) => {
      const skipped = Math.max(0, (ticks[n].shown - ticks[n - 1].shown) / step - 1);
      return Array.from({ length: skipped + 1 }, (_, back) =>
        new Date(ticks[n].shown - back * step).toISOString().slice(0, 16),
      );
    };

    for (let asked = 0; asked < 30; asked += 2) {
      for (const dated of ticks.slice(1, 30).flatMap((_, n) => reached(n + 1))) {
        for (const when of [dated, dated.slice(11)]) {
          const due = ticks.find(
            (_, n) => n > asked && reached(n).some((one) => one.endsWith(when)),
          );
          const read = () => parseTiming(when, ticks[asked].at, timeZone).nextAt;
          if (due) expect(read(), `${when} at tick ${asked}`).toBe(due.at);
          else expect(read).toThrow('is past');
        }
      }
    }
  });
});
