import { expect, it } from 'vitest';
import { parsePeriod, splitPeriod } from '../../../habitat/core/base/period.ts';

/** Monday, 10:00 in Berlin. */
const NOW = Date.parse('2030-01-07T09:00:00Z');
const read = (typed) =>
  Object.values(parsePeriod(typed, NOW, 'Europe/Berlin')).map((time) =>
    new Date(time).toISOString().slice(0, 19),
  );

it.each([
  ['2h', '2030-01-07T07:00:00'],
  ['90\u00a0min ago.', '2030-01-07T07:30:00'],
  ['the last hour', '2030-01-07T08:00:00'],
  ['9:15', '2030-01-07T08:15:00'],
  ['14:30', '2030-01-06T13:30:00'],
  ['Yesterday at 9 PM', '2030-01-06T20:00:00'],
  ['today', '2030-01-06T23:00:00'],
  ['last night', '2030-01-06T17:00:00'],
  ['fri noon', '2030-01-04T11:00:00'],
  ['last monday', '2029-12-30T23:00:00'],
  ['“Dec 24th”', '2029-12-23T23:00:00'],
  ['1 July, 12am', '2029-06-30T22:00:00'],
  ['2030-01-05T08:00', '2030-01-05T07:00:00'],
  ['2030-01-05 08:00:30+09:00', '2030-01-04T23:00:30'],
])('reads since %s', (since, expected) => {
  expect(read({ since })).toEqual([expected]);
});

it('takes in all of the day or minute that ends a period, on the day that it began', () => {
  expect(read({ until: 'yesterday' })).toEqual(['2030-01-06T22:59:59']);
  expect(read({ since: 'friday 8:00', until: '9:00' })[1]).toBe('2030-01-04T08:00:59');
  expect(read({ since: 'friday 11pm', until: '1am' })[1]).toBe('2030-01-05T00:00:59');
});

it.each([
  [{ since: '5' }, 'not a time'],
  [{ since: '25:00' }, 'not a time'],
  [{ since: '2029-02-30' }, 'not a time'],
  [{ since: '03/04/2029' }, 'not a time'],
  [{ since: '2031-01-01' }, 'still to come'],
  [{ since: '1h', until: '2h' }, 'Swap them'],
])('refuses %o', (typed, message) => {
  expect(() => read(typed)).toThrow(message);
});

it('finds both ends after the other words of a command, and none in quotes', () => {
  expect(splitPeriod('5 timeout until 9am Since yesterday')).toEqual({
    rest: '5 timeout',
    since: 'yesterday',
    until: '9am',
  });
  expect(splitPeriod('"idle since 2h"')).toEqual({ rest: '"idle since 2h"' });
});
