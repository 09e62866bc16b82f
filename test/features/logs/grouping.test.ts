import { describe, expect, it } from 'vitest';
import { patternsOf, tallyEvents } from '../../../habitat/features/logs/patterns/tally.ts';
import { wordFor } from '../sources/support.ts';

const patternsIn = async (lines: string[]) => patternsOf(await tallyEvents(lines, () => true));

const templatesOf = async (lines: string[]) =>
  (await patternsIn(lines)).map(({ template }) => template).sort();

describe('words in a header', () => {
  const messages = [
    'cache is cold',
    'job 7 took too long',
    'cannot open the ledger of shop 12',
    'cannot close the ledger of shop 12',
    'the mail queue has been drained by hand again',
  ];

  it.each([
    '2030-01-07 09:00:00|HOST|Billing|77|MESSAGE',
    '1894006800\tHOST\tUSER\tMESSAGE',
    '2030-01-07;09:00:00;HOST;INFO;USER;MESSAGE',
    '[2030-01-07 09:00:00] [HOST] [USER] MESSAGE',
    '2030-01-07T09:00:00Z INFO HOST db: MESSAGE',
    '2030-01-07 09:00:00 INFO (HOST Dispatcher) [USER] MESSAGE',
    '2030-01-07 09:00:00,123 WARN HOST Ledger:41 - MESSAGE',
    '41 HOST USER 1894006800 MESSAGE',
    'HOST 2030-01-07 09:00:00 USER[12]: MESSAGE',
    '[2030-01-07 09:00:00,123: INFO/HOST] MESSAGE',
  ])('do not split a pattern: %s', async (layout) => {
    const lines = ['zeus', 'hera', 'web-1'].flatMap((host) =>
      ['ann', 'bob'].flatMap((user) =>
        messages.map((message) =>
          layout.replace('HOST', host).replace('USER', user).replace('MESSAGE', message),
        ),
      ),
    );
    const counts = (await patternsIn(lines)).map(({ starts }) => starts.length);

    expect(counts).toEqual(messages.map(() => 6));
  });
});

describe('one pattern', () => {
  it.each([
    [
      'locked tables [<*>] for now',
      ['[]', '[ann, bob]', '[7]'].map((list) => `locked tables ${list} for now`),
    ],
    ['moved (shard <*> at <*>)', ['moved (shard 1 at 5)', 'moved (shard 1 at 5), (shard 2 at 9)']],
    ['table "<*>" is gone', ['table "orders" is gone', 'table "users" is gone']],
    ['login owner=<*> tty=<*>', ['login owner= tty=1', 'login owner=ann tty=2']],
    ['status installed <*>', ['status installed py3:all 1', 'status installed py3:amd64 1']],
    ['parent of <*> is <*>', ['parent of 3 is null', 'parent of 4 is 3']],
    ['copied <*> in all', ['copied 1 file in all', 'copied 2 files in all']],
    [
      'Installing <*>',
      'flask numpy pytz idna rich attrs toml yarl'.split(' ').map((name) => `Installing ${name}`),
    ],
    [
      '"GET <*>" <*> "<*>" "<*>"',
      ['"-" "Mozilla/5.0 (X11; Linux) Firefox/9"', '"https://a.example/" "curl/8.1"'].map(
        (end) => `10.0.0.1 - - [07/Jan/2030:09:00:00 +0000] "GET /a HTTP/1.1" 200 5 ${end}`,
      ),
    ],
  ])('is %s', async (template, lines) => {
    expect(await templatesOf(lines)).toEqual([template]);
  });

  it('does not take a longer sentence for one more name', async () => {
    const names = 'flask numpy pytz idna rich attrs toml yarl'.split(' ');
    const lines = [...names.map((name) => `Unpacking ${name} 1.0`), 'Unpacking py3 1.1 over 1.0'];

    expect(await templatesOf(lines)).toEqual(['Unpacking <*>', 'Unpacking <*> over <*>']);
  });

  it('takes a word for a name once another message has shown that it is one', async () => {
    const lines = [
      ...['tea', 'jam', 'ham', 'rye'].map((item) => `no stock of ${item} left`),
      ...['tea', 'jam'].map((item) => `the price of ${item} rose`),
    ];

    expect(await templatesOf(lines)).toEqual(['no stock of <*> left', 'the price of <*> rose']);
  });
});

describe('messages that are nearly the same', () => {
  it.each([
    [['open', 'read', 'write', 'close'].map((verb) => `cannot ${verb} the ledger`)],
    [['file', 'socket', 'pipe', 'directory'].map((thing) => `cannot open the ${thing}`)],
    [['width', 'height', 'depth', 'weight'].map((key) => `parcel too big: ${key}=12`)],
    [['onStart', 'onStop', 'onPause', 'onResume'].map((hook) => `about to call ${hook} now`)],
    [["KeyError: no field 'id' here", "KeyError: no field 'total' here"]],
    [['09:00:00|ann|login|from the shop', '09:00:00|ann|logout|from the shop']],
    [['Backup 09:00:00 is late', 'Report 09:00:00 is late']],
    [['INFO savedOrders12', 'INFO loadedOrders12']],
    [['peer 7 has left', 'peer 7 has left abruptly']],
  ])('stay apart: %j', async (lines) => {
    expect(await templatesOf(lines)).toHaveLength(lines.length);
  });
});

it('lets other work run while it compares lines that never repeat, and can be stopped', async () => {
  const lines = Array.from(
    { length: 10_000 },
    (_, n) => `${wordFor(n)} x${wordFor(n)} y${wordFor(n)}`,
  );
  const tallies = await tallyEvents(lines, () => true);
  const stop = new AbortController();
  setImmediate(() => stop.abort());

  await expect(patternsOf(tallies, stop.signal)).rejects.toThrow('aborted');
});
