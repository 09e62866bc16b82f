import { afterEach, describe, expect, it, vi } from 'vitest';
import { HOUR } from '../../../habitat/core/base/clock.ts';
import { patternsOf, tallyEvents } from '../../../habitat/features/logs/patterns/tally.ts';
import { timesIn } from '../../../habitat/features/logs/patterns/times.ts';

async function errorsIn(...texts) {
  const tallies = await tallyEvents(texts.join('\n').split('\n'), ({ level }) => level === 'error');
  return patternsOf(tallies);
}

const countsOf = async (...texts) => (await errorsIn(...texts)).map(({ starts }) => starts.length);
const json = JSON.stringify;
const stack = (name) => `RangeError: no seat\n    at ${name} (/srv/desk.js:4:9)`;
const traceback = (name) =>
  `Traceback (most recent call last):\n  File "/srv/desk.py", line 4, in ${name}\nKeyError: 7`;
const BROKER = '2030-01-07 09:00:00.000001+00:00 [error] <0.7.0>';

describe('two troubles that differ in one word are counted apart', () => {
  it.each([
    ['a line that leads in', (word) => `ERROR the desk said:\ncannot_${word}`],
    ['an indented reason', (word) => `ERROR the desk said:\n    we do not ${word}`],
    [
      'RabbitMQ',
      (word) => `${BROKER} Channel error:\n${BROKER} we do not ${word}\n${BROKER} here\n`,
    ],
    ['npm', (word) => `npm error code 1\nnpm error\nnpm error we do not ${word}`],
    [
      'an Erlang report',
      (word) =>
        `=CRASH REPORT==== 7-Jan-2030::09:00:00 ===\n  crasher:\n    exception exit: ${word}\n`,
    ],
    [
      'SQL Server',
      (word) =>
        '2030-01-07 09:00:00.10 spid5 Error: 50000, Severity: 16, State: 1.\n' +
        `2030-01-07 09:00:00.10 spid5 We do not ${word}.`,
    ],
    ['an exception with no stack', (word) => `ERROR broke\ninn.desk.FullException: ${word}`],
    ['a reason in a field', (word) => json({ level: 'error', msg: 'broke', reason: word })],
    ['MongoDB', (word) => json({ s: 'E', msg: 'broke', attr: { error: { errmsg: word } } })],
    ['Heroku', (word) => `at=error desc="${word}" method=GET path="/" status=503`],
    ['Lograge', (word) => `INFO -- : method=GET path=/a status=500 error='KeyError: ${word}'`],
    ['logfmt with no level', (word) => `method=GET path=/${word} status=500`],
    ['uWSGI', (word) => `GET /${word} => generated 2 bytes in 1 msecs (HTTP/1.1 500) 2 headers`],
    ['IIS', (word) => `2030-01-07 09:00:00 ::1 GET /${word} - 443 - 10.0.0.1 curl - 500 0 0 9`],
    ['a balancer', (word) => `lb 0.001 0.002 0.000 500 500 34 99 "GET https://inn:443/${word}"`],
    ['a mark for a level', (word) => `❌ we do not ${word}`],
    ['an error in a sentence', (word) => `query error for guest 7: we do not ${word}`],
    ['an Oracle code', (word) => `ORA-20001: we do not ${word}`],
    [
      'Sidekiq',
      (word) =>
        `pid=7 tid=a1 WARN: KeyError: no room\npid=7 tid=a1 WARN: /srv/desk.rb:4:in \`${word}'`,
    ],
    [
      'an async method of C#',
      (word) => `System.FormatException: No date.\n   at Inn.Desk.<${word}>d__4.MoveNext()`,
    ],
    [
      'a class, with no file',
      (word) => `System.FormatException: No date.\n   at Inn.${word}.Run()`,
    ],
    [
      'a nested class',
      (word) => `java.lang.NullPointerException\n\tat inn.Desk$To${word}.run(Desk.java:4)`,
    ],
    ['Dart', (word) => `Unhandled exception:\nNo seat\n#0      ${word} (package:inn/a.dart:4:9)`],
    ['Julia', (word) => `ERROR: KeyError: 7\nStacktrace:\n [1] ${word}()\n   @ Main /srv/a.jl:4`],
    [
      'Lua in nginx',
      (word) => `ERROR no seat\nstack traceback:\ncoroutine 0:\n\t/a.lua: in function '${word}'`,
    ],
    [
      'PHP behind nginx',
      (word) =>
        '[error] sent in stderr: "PHP message: PHP Fatal error:  Uncaught Error: no in /a.php:4\n' +
        `Stack trace:\n#0 /index.php(9): ${word}()\n#1 {main}`,
    ],
    ['a source excerpt', (word) => `${stack(word)}\n> 4 | go()\n    | ^\nGET /a 500 in 3ms`],
    ['gevent', (word) => `${traceback(word)}\n{'PORT': '80'} failed with KeyError\nGET /a 500 9`],
    ['npmlog', (word) => `${stack(word)}\n ${stack(word)}`.replace(/^/gm, 'ERR! inn ')],
    ['words before a traceback', (word) => `ERROR the desk broke: ${traceback(word)}`],
    ['the same with no level', (word) => `the desk broke: ${traceback(word)}`],
    [
      'a nested exception',
      (word) =>
        `inn.DeskException: no;\n  nested exception is:\ninn.db.FullException: no\n\tat inn.Desk.${word}(Desk.java:4)`,
    ],
    [
      'any words above a trace',
      (word) => `no seat\nStack trace:\n#0 /a.php(9): b()\n#1 /c.php(2): ${word}()`,
    ],
    ['Tcl', (word) => `we do not ${word}\n    while executing\n"book"`],
    ['curl', (word) => `curl: (7) we do not ${word}`],
    ['Nextcloud', (word) => json({ reqId: 'a', level: 3, message: `we do not ${word}` })],
    ['Turborepo', (word) => traceback(word).replace(/^/gm, 'inn:start: ')],
    ['Fly', (word) => stack(word).replace(/^/gm, '2030-01-07T09:00:00Z app[e1] ams [info]')],
    ['runit', (word) => stack(word).replace(/^/gm, '@4000000070e4a1100a1b2c3d ')],
  ])('%s', async (_name, textWith) => {
    expect(await countsOf(...['open', 'close', 'open'].map(textWith))).toEqual([2, 1]);
  });
});

describe('the same words from a function with no name', () => {
  const rust = (place) => `thread 'w' panicked at src/desk.rs:${place}:\nno seat`;
  const php = (line) =>
    `inn.ERROR: no {"exception":"[object] (Error(code: 0): no at /a.php:${line})"}`;

  it.each([
    ['another column', [rust('4:9'), rust('8:20')], [1, 1]],
    ['a line far away', [php(4), php(90)], [1, 1]],
    ['two lines by turns', [php(4), php(6), php(4)], [2, 1]],
    ['a line that has moved', [rust('4:9'), rust('4:9'), rust('90:9')], [3]],
    ['a line with no column that has moved a little', [php(4), php(4), php(6)], [3]],
  ])('are told apart by their place: %s', async (_name, texts, counts) => {
    expect(await countsOf(...texts)).toEqual(counts);
  });
});

it.each([
  'ERROR the desk said:\nERROR the disk is full',
  'ERROR the desk said:\nTypeError: late\nERROR the disk is full',
  `${BROKER} no seat\n${BROKER.replace('7.0', '8.0')} the disk is full`,
  'npm error code 1\nnpm error code 2\nnpm error the disk is full',
])('does not take the next error for the rest of a message: %j', async (text) => {
  const { latest } = (await errorsIn(text)).at(-1);
  expect(latest.first).toBeGreaterThan(0);
  expect(latest.message).toContain('the disk is full');
});

it.each([
  'finished with no error in step 2: all good',
  'method=GET path=/a status=200 bytes=500',
  'GET /a => generated 500 bytes in 1 msecs (HTTP/1.1 200) 2 headers',
  'the lookup timed out after 3 s, retrying',
  'WARN KeyError: no room',
  json({ reqId: 'a', level: 1, message: 'saved' }),
  '=PROGRESS REPORT==== 7-Jan-2030::09:00:00 ===\n    application: inn',
  json({ level: 'info', msg: 'left', reason: 'done' }),
])('finds no error in %j', async (text) => {
  expect(await errorsIn(text)).toEqual([]);
});

describe('a time with no zone', () => {
  const NINE = Date.parse('2030-01-07T09:00:00Z');
  const moments = { now: NINE + HOUR, writtenAt: NINE + 300 };
  afterEach(() => vi.unstubAllEnvs());

  it.each(['2030-01-07 04:00:00 x', '2030-01-07 14:30:00 x', '=A REPORT==== 7-Jan-2030::01:00:00'])(
    'is of the zone that fits when the log was written: %s',
    (line) => {
      vi.stubEnv('TZ', 'Asia/Tokyo');
      expect(timesIn([line], moments)(0)).toBe(NINE);
    },
  );

  it('is not moved to fit a later line that has no time', () => {
    vi.stubEnv('TZ', 'UTC');
    expect(timesIn(['2030-01-07 04:00:00 x', 'done'], moments)(0)).toBe(NINE - 5 * HOUR);
  });
});
