import { afterEach, describe, expect, it, vi } from 'vitest';
import { HOUR } from '../../../habitat/core/base/clock.ts';
import { eventsIn } from '../../../habitat/features/logs/patterns/events.ts';
import { patternsOf, tallyEvents } from '../../../habitat/features/logs/patterns/tally.ts';
import { timesIn } from '../../../habitat/features/logs/patterns/times.ts';

async function errorsIn(...texts) {
  const tallies = await tallyEvents(texts.join('\n').split('\n'), ({ level }) => level === 'error');
  return (await patternsOf(tallies)).map(({ starts, title }) => `${starts.length} ${title}`);
}

const json = JSON.stringify;
const STACK = 'RangeError: no seat\n    at book (/srv/inn/desk.js:4:9)';
const BOOK = 'RangeError: no seat · book (desk.js:4)';
const TRACEBACK =
  'Traceback (most recent call last):\n  File "/srv/inn/desk.py", line 4, in book\nKeyError: 7';
const BOOK_PY = 'KeyError: 7 · book (desk.py:4)';

describe('an error, printed twice, is one kind and has this title', () => {
  it.each([
    [
      'Rails',
      'F, [2030-01-07T09:00:00.1 #7] FATAL -- :   \nKeyError (no room):\n  \n' +
        "app/models/desk.rb:4:in `fetch'\napp/models/desk.rb:4:in `book'",
      'KeyError: no room · book (desk.rb:4)',
    ],
    [
      '.NET',
      'fail: Inn.Desk[0]\n      Booking failed\n      System.FormatException: No date.\n' +
        '         at Inn.Desk.Book() in /src/Desk.cs:line 4',
      'FormatException: No date. · Desk.Book (Desk.cs:4)',
    ],
    [
      'Rust',
      "thread 'main' panicked at src/desk.rs:4:9:\nno seat\nnote: run with `RUST_BACKTRACE=1`",
      'panic: no seat · desk.rs:4',
    ],
    [
      'PHP',
      'PHP Fatal error:  Uncaught LogicException: no seat in /srv/desk.php:4\nStack trace:\n' +
        '#0 /srv/index.php(9): book()\n#1 {main}\n  thrown in /srv/desk.php on line 4',
      'LogicException: no seat · book (desk.php:4)',
    ],
    [
      'Java, with the root cause first',
      'ERROR broke\njava.io.IOException: reset\n\tat inn.Db.read(Db.java:7)\n' +
        'Wrapped by: inn.DeskException: no seat\n\tat inn.Desk.book(Desk.java:4)',
      'DeskException: no seat · Desk.book (Desk.java:4)',
    ],
    [
      'Go, recovered',
      ' panic: no seat\n\n -> main.book\n ->   /srv/desk.go:4\n\n    main.main\n      /srv/main.go:9',
      'panic: no seat · main.book (desk.go:4)',
    ],
    ['Perl', 'no seat at desk.pl line 4.', 'no seat · desk.pl:4'],
    [
      'Lua',
      'desk.lua:4: no seat\nstack traceback:\n\tdesk.lua:4: in main chunk',
      'no seat · desk.lua:4',
    ],
    ['an indented error', `\n  ${STACK.replace('\n', '\n  ')}\n`, BOOK],
    ['a field of any name', json({ level: 'error', msg: 'broke', oops: { why: STACK } }), BOOK],
    ['fields after a plain line', `error: broke ${json({ stack: STACK })}`, BOOK],
    [
      'frames as objects',
      json({
        level: 'error',
        exception: [
          {
            exc_type: 'KeyError',
            exc_value: '7',
            frames: [{ filename: 'desk.py', lineno: 4, name: 'book' }],
          },
        ],
      }),
      BOOK_PY,
    ],
    [
      'logfmt',
      `event='broke' level='error' exception='${TRACEBACK.replaceAll('\n', '\\n')}'`,
      BOOK_PY,
    ],
    [
      'an error one step down',
      json({ level: 'ERROR', fields: { message: 'broke', error: 'no seat' } }),
      'broke: no seat',
    ],
    ['a header on every line', STACK.replace(/^/gm, '2030-01-07 09:00:00 ERROR '), BOOK],
    [
      "Docker's json-file",
      TRACEBACK.replace(/.+/g, (line) => json({ log: `${line}\n`, stream: 'stderr' })),
      BOOK_PY,
    ],
    [
      'a line that containerd cut in two, with its level in the second part',
      `2030-01-07T09:00:00Z stderr P {"pad":"${'x'.repeat(16_000)}\n` +
        '2030-01-07T09:00:00Z stderr F ","level":"error","msg":"no seat"}',
      'no seat',
    ],
    [
      'PHP-FPM',
      '[07-Jan-2030 09:00:00] WARNING: [pool www] child 7 said into stderr: "ERROR no seat"',
      'no seat',
    ],
    [
      'PostgreSQL',
      '2030-01-07 09:00:00 UTC [7] ERROR:  no seat\n2030-01-07 09:00:00 UTC [7] STATEMENT:  select\n' +
        "\t'error: x'",
      'no seat',
    ],
    ['a logger inside the brackets', '[2030-01-07T09:00:00Z ERROR inn::desk] no seat', 'no seat'],
    [
      'a failure with no level',
      '2030/01/07 09:00:00 open rooms: permission denied',
      'open rooms: permission denied',
    ],
    [
      'an access log',
      '10.0.0.1 - - [07/Jan/2030:09:00:00 +0000] "POST /book?a=1 HTTP/1.1" 500 17 "-" "curl/8.0"',
      'POST /book failed with 500',
    ],
    [
      'a request that pino logs as news',
      json({
        level: 30,
        msg: 'request errored',
        res: { statusCode: 500 },
        err: { stack: STACK, message: 'no seat' },
      }),
      BOOK,
    ],
    [
      'an inspected object',
      `{\n  level: 'error',\n  stack: '${STACK.replace('\n', "\\n' +\n    '")}'\n}`,
      BOOK,
    ],
    ['a name on every line', STACK.replace(/^/gm, 'ERR! inn '), BOOK],
    [
      'an event that nobody heard',
      `${STACK}\nEmitted 'error' event on Server instance at:\n    at emit (node:net:1:1)`,
      BOOK,
    ],
    [
      'messages of several lines',
      `ERROR broke\nbadly\n${TRACEBACK}\nseat\n  error: none is left`,
      BOOK_PY,
    ],
    [
      'a future that passes an exception on',
      'java.util.concurrent.ExecutionException: inn.FullException: no seat\n\tat inn.Main.run(Main.java:9)\n' +
        'Caused by: inn.FullException: no seat\n\tat inn.Desk.book(Desk.java:4)',
      'FullException: no seat · Desk.book (Desk.java:4)',
    ],
    [
      "a panic under its handler's frames",
      'panic: no seat\n\ngoroutine 1 [running]:\nmain.guard()\n\t/srv/main.go:9 +0x1\n' +
        'panic({0x1})\n\t/usr/local/go/src/runtime/panic.go:7 +0x1\nmain.book()\n\t/srv/desk.go:4 +0x1',
      'panic: no seat · main.book (desk.go:4)',
    ],
    ['a string that Node dies of', "/srv/desk.js:4\nthrow 'no seat';\n^\nno seat\n", 'no seat'],
    [
      'nginx',
      '2030/01/07 09:00:00 [emerg] 12#12: unknown directive "seat"',
      'unknown directive "seat"',
    ],
    ['an exception and its 500', `${STACK}\nGET /book 500 3.1 ms - 17`, BOOK],
  ])('%s', async (_name, text, title) => {
    expect(await errorsIn(text, text)).toEqual([`2 ${title}`]);
  });
});

describe('two errors', () => {
  const java = (root) =>
    `inn.DeskException: no seat\n\tat inn.Desk.book(Desk.java:4)\nCaused by: ${root}\n\t... 3 more`;
  const logged = (error) =>
    `ERROR\tdesk.go:4\tbroke\t${json({ error })}\nmain.book\n\t/srv/desk.go:4`;

  it.each([
    ['the function', STACK, STACK.replace('book', 'move')],
    ['the type', STACK, STACK.replace('Range', 'Type')],
    ['the root cause', java('java.io.IOException: a'), java('java.sql.SQLException: a')],
    ['both line and wording', STACK, STACK.replace('no seat', 'too late').replace(':4', ':8')],
    ['what one call of a logger was given', logged('no seat is left'), logged('the disk is full')],
    ['the status', 'ERROR GET /book failed with 404', 'ERROR GET /book failed with 500'],
    ['the route', 'ERROR GET /api/book failed with 500', 'ERROR GET /api/rooms failed with 500'],
  ])('are two kinds when they differ in %s', async (_name, one, other) => {
    expect(await errorsIn(one, other)).toHaveLength(2);
  });

  it.each([
    ['a line number', STACK, STACK.replace(':4', ':40')],
    ["the release's folder", STACK.replace('inn', 'r101'), STACK.replace('inn', 'r102')],
    ["the logger's words", `ERROR web broke\n${TRACEBACK}`, `ERROR a job died\n${TRACEBACK}`],
    ["libraries' frames", STACK, `${STACK}\n    at run (/srv/node_modules/q/index.js:1:1)`],
    [
      'an id in the route',
      'ERROR GET /rooms/7 failed with 500',
      'ERROR GET /rooms/8 failed with 500',
    ],
  ])('are one kind when they differ only in %s', async (_name, one, other) => {
    expect(await errorsIn(one, other)).toHaveLength(1);
  });
});

describe('an event', () => {
  const lastOf = (text) => [...eventsIn(text.split('\n'))].at(-1);

  it('is unfinished while a traceback lacks its exception', () => {
    expect(lastOf(TRACEBACK.replace('\nKeyError: 7', '')).isUnfinished).toBe(true);
    expect(lastOf(TRACEBACK).isUnfinished).toBeUndefined();
  });

  it.each([
    [true, `${STACK}\n\nNode.js v24.1.0`],
    [true, TRACEBACK.replace('book', '<module>')],
    [true, 'panic: no seat'],
    [false, STACK],
    [false, `ERROR broke\n${TRACEBACK.replace('book', '<module>')}`],
  ])('is fatal (%s) when the program dies of it: %j', (isFatal, text) => {
    expect(Boolean(lastOf(text).isFatal)).toBe(isFatal);
  });

  it.each(['could not reach the cache, retrying', 'Use of uninitialized value at a.pl line 4.'])(
    'is only a warning when the program goes on: %s',
    (line) => expect(lastOf(line).level).toBe('warn'),
  );
});

describe('a time', () => {
  const NINE = Date.parse('2030-01-07T09:00:00Z');
  const now = NINE + HOUR;
  afterEach(() => vi.unstubAllEnvs());

  it.each([
    '[07-Jan-2030 10:00:00 Europe/Berlin] x',
    '2030-01-07 10:00:00.5 CET [7] x',
    'Jan 07, 2030 6:00:00 PM x',
    '[Nest] 7  - 01/07/2030, 6:00:00 PM x',
    '07.01.2030 18:00:00 x',
    '7:M 07 Jan 2030 18:00:00.123 # x',
    'E0107 18:00:00.123456 x',
    '{"elapsed":{"repr":"0:00:01.500000"},"time":{"repr":"2030-01-07 09:00:00+00:00"}}',
  ])('is read in Tokyo from %s', (line) => {
    vi.stubEnv('TZ', 'Asia/Tokyo');
    expect(timesIn([line], { now })(0)).toBe(NINE);
  });

  it.each(['2030-01-07 09:00:00 x', '2030-01-07 18:00:00 x'])(
    'with no zone is UTC or local, whichever fits when the log was written: %s',
    (line) => {
      vi.stubEnv('TZ', 'Asia/Tokyo');
      expect(timesIn([line], { now, writtenAt: NINE + 5000 })(0)).toBe(NINE);
    },
  );
});
