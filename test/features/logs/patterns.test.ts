import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { eventsIn } from '../../../habitat/features/logs/patterns/events.ts';
import { fingerprintOf, shapeOf } from '../../../habitat/features/logs/patterns/shape.ts';
import { patternsOf, tallyEvents } from '../../../habitat/features/logs/patterns/tally.ts';
import { sparkline, timesIn } from '../../../habitat/features/logs/patterns/times.ts';

const eventsOf = (text: string) => [...eventsIn(text.split('\n'))];

async function templatesOf(lines: string[]) {
  const patterns = await patternsOf(await tallyEvents(lines, () => true));
  return patterns.map(({ starts, template }) => `${starts.length} ${template}`).sort();
}

describe('the level of a line', () => {
  const levels = {
    error: [
      'ERROR: something failed',
      'error: pathspec did not match',
      'Error connecting to the database',
      '2030-01-07 09:00:00,123 - shop.db - CRITICAL - gone',
      '2030-01-07T09:00:00.000Z error: winston says so',
      '2030-01-07T09:00:00Z api error: connection refused',
      '2030-01-07T09:00:00Z\terror\tapp/main.go:12\tzap says so',
      '2030/01/07 09:00:00 [error] 12#12: *5 open() failed',
      '[Mon Jan 07 09:00:00.1 2030] [core:error] [pid 7] AH00037',
      '[2030-01-07 09:00:00] production.ERROR: Undefined index',
      '[07-Jan-2030 09:00:00 UTC] PHP Fatal error:  Uncaught',
      'E, [2030-01-07T09:00:00.1 #7] ERROR -- : ruby',
      'E0107 09:00:00.123456       7 pod.go:12] glog',
      '01-07 09:00:00.123  7  8 E Camera: logcat',
      '[09:00:00 ERR] serilog',
      'ERRO[0003] logrus',
      'fail: Shop.Orders[0]',
      'npm ERR! code ELIFECYCLE',
      'ERROR 0 rows were written',
      'Jan  7 09:00:00 box app[12]: ERROR disk full',
      'Jan  7 09:00:00 box daemon.err app[12]: disk full',
      'Jan  7 09:00:00 box systemd[1]: Failed to start shop.service.',
      'Jan  7 09:00:00 ERROR db: gone',
      '<11>Jan  7 09:00:00 box app: disk full',
      '<11>1 2030-01-07T09:00:00Z box app 12 - - disk full',
      '2030-01-07T09:00:00+00:00 box node[12]: {"level":50,"msg":"journald"}',
      'web-1  | {"level":"error","msg":"compose"}',
      'time="2030-01-07T09:00:00Z" level=error msg="logfmt"',
      'at=error code=H12 desc="Request timeout"',
      '{"level":50,"msg":"pino"}',
      '{"level":60,"msg":"pino"}',
      '{"level":"50","msg":"as a string"}',
      '{"severity":"ERROR","message":"cloud"}',
      '{"log":{"level":"error"},"message":"ecs"}',
      '{"level":400,"level_name":"ERROR","message":"monolog"}',
      '{"log":"ERROR wrapped by docker\\n","stream":"stderr"}',
      '{"event":"sync","status":"error"}',
      '{"level":"error","msg":"cut sho',
      '1.2.3.4 - - [07/Jan/2030:09:00:00 +0000] "GET /a HTTP/1.1" 502 17',
      'panic: runtime error: index out of range',
      'java.io.IOException: Broken pipe',
      '2030-01-07;09:00:00;zeus;ERROR;Db;gone',
      '2030-01-07,09:00:00,error,gone',
      '[2030-01-07 09:00:00,123: ERROR/MainProcess] Task raised',
      '[E 2030-01-07 09:00:00.123 ServerApp] gone',
      '2030-01-07T09:00:00Z E! [inputs.cpu] gone',
      '2030-01-07T09:00:00.123+0000 E  STORAGE  [initandlisten] gone',
      '2030-01-07 09:00:00 [E] gone',
      'E: Unable to locate package foo',
      '[09:00:00] [Server thread/ERROR]: gone',
      '2030-01-07 09:00:00 shop api worker main ERROR gone',
      '2030-01-07\tzeus\tapi\terror\tgone',
      '2030-01-07 09:00:00-ERROR-gone',
      '2030-01-07 09:00:00 [level=ERROR] gone',
      '2030-01-07 09:00:00 shop level=error msg="gone"',
      'Level=Error Message="gone"',
      '2030-01-07 09:00:00 {"level":"error","msg":"gone"}',
      '[api] {"level":50,"msg":"gone"}',
      '{"record":{"level":{"name":"ERROR"},"message":"gone"},"text":"x"}',
      '{"PRIORITY":"3","MESSAGE":"gone"}',
      '{"level":"ERROR+4","msg":"gone"}',
      '{"level":"\\u001b[31merror\\u001b[39m","message":"gone"}',
      "app.rb:3:in `foo': undefined method `x' for nil (NoMethodError)",
      "requests.exceptions.ConnectTimeout: HTTPConnectionPool(host='a')",
      'ERROR backup of Jan  7 09:00:00 on box: gone',
    ],
    warn: [
      'WARNING:root:python',
      '{"level":40,"msg":"an error may follow"}',
      'level=warn msg="error rate is high"',
      '(node:7) DeprecationWarning: old',
      'W: Some index files failed to download',
    ],
    info: [
      'INFO retrying after ERROR',
      '2030-01-07 09:00:00 INFO TypeError: was handled',
      '[info] error: none',
      'INFO set level=error',
      '{"level":30,"msg":"ERROR","err":{"message":"handled"}}',
      '{"level":200,"level_name":"INFO","message":"monolog"}',
      'level=info msg="saw level=error there"',
      '<14>Jan  7 09:00:00 box app: error: only mentioned',
      '2030-01-07 09:00:00 UTC [7] LOG:  checkpoint',
      '[2030-01-07 09:00:00,123: INFO/MainProcess] retry after ValueError: x',
      '[I 2030-01-07 09:00:00.123 ServerApp] last error: gone',
      '[09:00:00] [Server thread/INFO]: last error: gone',
      '2030-01-07T09:00:00.1Z 0 [Note] last error: gone',
      '2030-01-07 09:00:00 shop api worker main INFO last error: gone',
      '2030-01-07 09:00:00 | SUCCESS | a:b:1 - last error: gone',
      '2030-01-07 09:00:00 shop level=info msg="last error: gone"',
      '[api] {"level":30,"msg":"last error: gone"}',
      '{"level":"http","message":"a","error":"x"}',
      '2030-01-07 09:00:00 [error] INFO started',
      '2030-01-07 09:00:00 - error - INFO - started',
    ],
    none: [
      'Build finished with 0 errors',
      'Found 0 errors. Watching for changes.',
      '    0 Error(s)',
      '0 ERRORS',
      'Tests: 12 passed, failed: 0',
      'errors: 0',
      'Error count: 0',
      'error: null',
      'sync done error=nil',
      'No ERROR was found',
      'Finished without error',
      'GET /error 200',
      'Opened error.log',
      'Error handler registered',
      'Critical section entered',
      '{"event":"sync","status":"ok","error":null}',
      '1.2.3.4 - - [07/Jan/2030:09:00:00 +0000] "GET /error HTTP/1.1" 200 500',
      '2030-01-07 09:00:00 status installed libgpg-error0:amd64 1.46',
      '2030-01-07 09:00:00 Sending ALERT mail',
      'OK: 12 WARN: 0 ERROR: 0',
      '1.2.3.4 - - [07/Jan/2030:09:00:00 +0000] "TRACE / HTTP/1.1" 405 5',
    ],
  };

  it.each(Object.entries(levels))('is %s', (level, lines) => {
    const misread = lines.filter((line) => eventsOf(line)[0].level !== level);
    expect(misread).toEqual([]);
  });
});

describe('a stack trace', () => {
  const traces = {
    Node: [
      'TypeError: x is not a function',
      '/srv/app.js:3\n  x();\n  ^\n\nTypeError: x is not a function\n    at run (/srv/app.js:3:3)\n' +
        "    at async main (/srv/app.js:9:1) {\n  code: 'E_X'\n}\n\nNode.js v24.1.0",
    ],
    'Node, with a message of several lines': [
      'AssertionError [ERR_ASSERTION]: Expected equal:',
      'AssertionError [ERR_ASSERTION]: Expected equal:\n\n1 !== 2\n\n    at run (/srv/app.js:3:3)',
    ],
    Python: [
      "KeyError: 'id'",
      'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    row["id"]\n' +
        "    ~~~^^^^^^\nKeyError: 'id'",
    ],
    'Python, logged and chained': [
      'Job died: shop.Unpaid: no card',
      'ERROR Job died\nTraceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: 1\n\n' +
        'During handling of the above exception, another exception occurred:\n\n' +
        'Traceback (most recent call last):\n  File "a.py", line 3, in f\nshop.Unpaid: no card',
    ],
    'Python, a group of exceptions': [
      'OSError: [Errno 5] gone',
      '  + Exception Group Traceback (most recent call last):\n  |   File "a.py", line 1, in f\n' +
        '  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n' +
        '  +-+---------------- 1 ----------------\n    | Traceback (most recent call last):\n' +
        '    |   File "a.py", line 3, in g\n    | OSError: [Errno 5] gone\n    +-----------------',
    ],
    'pino, where the message is the error': [
      'TypeError: no card',
      '{"level":50,"err":{"type":"TypeError","message":"no card","stack":"…"},"msg":"no card"}',
    ],
    Java: [
      'Request died: java.lang.IllegalStateException: closed',
      'ERROR [main] com.shop.Api - Request died\njava.lang.IllegalStateException: closed\n' +
        '\tat com.shop.Api.run(Api.java:12)\nCaused by: java.io.IOException: reset\n' +
        '\tat com.shop.Db.read(Db.java:7)\n\t... 12 more',
    ],
    Go: [
      'panic: runtime error: invalid memory address',
      'panic: runtime error: invalid memory address\n[signal SIGSEGV: code=0x1]\n\n' +
        'goroutine 1 [running]:\nmain.(*Shop).pay(0x0, {0x4b, 0x2})\n\t/srv/main.go:8 +0x1d\n' +
        'created by main.main in goroutine 1\n\t/srv/main.go:4 +0x2\nexit status 2',
    ],
  };
  const envelopes = {
    bare: '',
    journald: '2030-01-07T09:00:00.123456+00:00 box app[12]: ',
    Docker: '2030-01-07T09:00:00.123456789Z ',
  };

  describe.each(Object.entries(envelopes))('%s', (_name, envelope) => {
    it.each(Object.entries(traces))('is one error: %s', (_language, [message, trace]) => {
      const lines = ['INFO before', ...trace.split('\n'), 'INFO after'];
      const events = [...eventsIn(lines.map((line) => envelope + line))];

      expect(events.map(({ level }) => level)).toEqual(['info', 'error', 'info']);
      expect(events[1]).toMatchObject({
        level: 'error',
        message,
        first: 1,
        last: lines.length - 2,
      });
    });
  });

  it('does not swallow the errors that follow it', () => {
    const text = 'Error: a\n    at f (a.js:1)\nError: b\n    at g (b.js:1)\nERROR c\n  ERROR d';

    expect(eventsOf(text).map(({ message }) => message)).toEqual([
      'Error: a',
      'Error: b',
      'c',
      'd',
    ]);
  });
});

describe('the fields under a line', () => {
  it('belong to it, unless one is an error', () => {
    const text = 'INFO served\n    user: "ann"\n    id: 7\nINFO built\n    TypeError: no card';

    expect(eventsOf(text)).toMatchObject([
      { level: 'info', last: 2 },
      { level: 'info', last: 3 },
      { level: 'error', last: 4 },
    ]);
  });
});

describe('grouping', () => {
  it('drops the header and blanks ids, addresses, paths, sizes and dates', async () => {
    expect(
      await templatesOf([
        '2030-01-07 09:00:00 INFO [pool-1] a.b.Up - Sent /tmp/a (12 KB) to 10.0.0.1:80 on Mon Jan 7',
        '2030-01-08 10:00:00 INFO [main] a.b.Up - Sent /srv/b.txt (1.5 MB) to cdn.shop.com:443 on Tue Feb 8',
      ]),
    ).toEqual(['2 Sent <*> to <*> on <*>']);
  });

  it('finds a name by how it varies', async () => {
    const lines = ['tea', 'jam', 'ham', 'rye'].map((item) => `ERROR no stock of ${item} left`);

    expect(await templatesOf(lines)).toEqual(['4 no stock of <*> left']);
  });

  it.each([
    [['session opened for admin', 'session closed for admin']],
    [
      ['ECONNRESET', 'ETIMEDOUT', 'ENOTFOUND', 'EPIPE'].map(
        (code) => `call to shop failed: ${code}`,
      ),
    ],
    [['created', 'updated', 'shipped', 'deleted'].map((verb) => `the order was ${verb}`)],
    [['S3Error: denied', 'Http2Error: denied']],
    [['ERROR [billing] timed out', 'ERROR [mail] timed out', 'WARN [mail] timed out']],
    [['{"level":50,"msg":"died","err":{"message":"a"}}', '{"level":50,"msg":"died","err":"b"}']],
    [['ERROR 用户12登录失败', 'ERROR 订单12支付失败']],
  ])('keeps different things apart: %j', async (lines) => {
    expect(await templatesOf(lines)).toHaveLength(lines.length);
  });

  it('puts each line that has text in exactly one event, whatever the lines are', async () => {
    const pieces = fc.constantFrom(
      ...'ERROR |Error: a|    at f|Traceback (most recent call last):|  ^|a.js:1|{"level":|<3>|}|| '.split(
        '|',
      ),
    );
    const line = fc.array(fc.oneof(pieces, fc.string()), { maxLength: 2 }).map((p) => p.join(''));

    await fc.assert(
      fc.property(fc.array(line), (lines) => {
        const covered = [...eventsIn(lines)].flatMap(({ first, last }) =>
          lines.slice(first, last + 1),
        );
        const hasText = (text: string) => !/^(<\d+>)?\s*$/.test(text);
        expect(covered.filter(hasText)).toEqual(lines.filter(hasText));
      }),
    );
  });

  it('has a cache key that only messages of one shape share', () => {
    const messages = ['job 1 of a7', 'job 22 of ff0', 'job 1 of ab', 'job 1 of: a7', 'of 1 job a7'];
    const [first, second] = messages;

    expect(new Set(messages.map(fingerprintOf)).size).toBe(4);
    expect(fingerprintOf(first)).toBe(fingerprintOf(second));
    expect(shapeOf(first)).toEqual(shapeOf(second));
  });
});

describe('times', () => {
  const now = Date.parse('2030-01-07T12:00:00Z');

  it.each([
    '2030-01-07T09:00:00.123Z x',
    '[2030-01-07 10:00:00,5 +0100] x',
    '1.2.3.4 - - [07/Jan/2030:04:00:00 -0500] "GET /"',
    '{"level":50,"time":1894006800000}',
    '{"ts": 1894006800.25}',
    'level=info time="2030-01-07T09:00:00Z"',
  ])('are read from %s', (line) => {
    expect(timesIn([line], { now })(0)).toBe(Date.parse('2030-01-07T09:00:00Z'));
  });

  it('without a year are never in the future', () => {
    expect(timesIn(['Dec 31 23:00:00 box app: x'], { now })(0)).toBe(
      new Date(2029, 11, 31, 23).getTime(),
    );
    expect(timesIn(['2030-13-45 99:00:00 x'], { now })(0)).toBeUndefined();
  });

  it('draw a sparkline in which one event stands out from none', () => {
    expect(sparkline([0, ...Array(99).fill(120)], { from: 0, to: 120 })).toBe('▂▁▁▁▁▁▁▁▁▁▁█');
  });
});
