// At these sizes, work that grows with the square of the input takes minutes, and the tests time out.
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { excerptOf, sampleOf } from '../../../habitat/features/logs/patterns/samples.ts';
import { patternsOf, tallyEvents } from '../../../habitat/features/logs/patterns/tally.ts';
import { timesIn } from '../../../habitat/features/logs/patterns/times.ts';

// prettier-ignore
const PIECES = [
  ...`. :([{"'\\/-=|#<$,1aA\t`.split(''),
  '::', 'a.', 'Error', 'at ', '\\n ', '#012', 'GET /', '500 ', '│ ', '\x1b[', ":1:in '",
  'path=', ' error in ', 'PHP message: ',
];
const PLACES = {
  'a line': (text) => [text],
  'a message': (text) => [`ERROR ${text}`],
  'an exception': (text) => [`TypeError: ${text}`, '    at f (a.js:1:1)'],
  'a frame': (text) => ['Error: a', `    at ${text}`, `    at ${text} (a.js:1:1)`],
  'a class': (text) => ['Traceback (most recent call last):', '  File "a.py", line 1, in f', text],
  JSON: (text) => [
    JSON.stringify({ level: 50, msg: text, err: { type: text, stack: `${text}\n at f (a.js:1)` } }),
  ],
  'JSON that is cut short': (text) => [`{"level":"error","msg":"${text}`],
  'the rest of a message': (text) => ['ERROR a:', text, `npm error ${text}`, `npm error ${text}`],
  logfmt: (text) => [`level=error msg=${text}`],
  Docker: (text) => [JSON.stringify({ log: `ERROR ${text}`, stream: 'stderr' })],
};
// prettier-ignore
const LINES = [
  '', '  a', 'a', '{', '  "a": 1,', 'INFO a', 'ERROR a', 'Error: a', 'a.js:1', '  ^',
  '    at f (a.js:1:1)', 'Caused by:', '  1: a', 'Next A: b', 'goroutine 1 [running]:',
  'Traceback (most recent call last):', '  File "a.py", line 1, in f',
  '2030-01-07T09:00:00Z stdout P a', 'ERROR a:', 'npm error a', '=ERROR REPORT==== a',
];

async function longestTextOf(lines) {
  const patterns = await patternsOf(await tallyEvents(lines, () => true));
  const texts = patterns.flatMap(({ title, template, signature, latest }) => {
    const sample = sampleOf(lines, latest);
    timesIn(lines, { now: 0 })(latest.first);
    return [title, template, sample, excerptOf(sample) ?? '', JSON.stringify(signature ?? '')];
  });
  return Math.max(0, ...texts.map(({ length }) => length));
}

const runOf = (items) => fc.array(fc.constantFrom(...items), { minLength: 1, maxLength: 3 });

describe('what is kept of an error is short, and soon found', () => {
  it.each(Object.entries(PLACES))('with 500,000 characters in %s', async (_name, linesWith) => {
    const property = fc.asyncProperty(runOf(PIECES), async (pieces) => {
      const text = `${''.padEnd(500_000, pieces.join(''))}x`;
      expect(await longestTextOf(linesWith(text))).toBeLessThan(4000);
    });
    await fc.assert(property, { numRuns: 10, examples: [[['.']], [[' ']]] });
  });

  it('with 30,000 lines that may each go on a trace', async () => {
    const property = fc.asyncProperty(runOf(LINES), async (some) => {
      const lines = Array.from({ length: 30_000 }, (_, at) => some[at % some.length]);
      expect(await longestTextOf(['ERROR first', ...lines])).toBeLessThan(4000);
    });
    await fc.assert(property, { numRuns: 4 });
  }, 60_000);
});
