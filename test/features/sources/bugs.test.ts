import { describe, expect, it } from 'vitest';
import { createWatch } from './support.ts';

const WORDS = "TypeError: Cannot read properties of undefined (reading 'id')";
const thrownIn = (name, line = 3, words = WORDS) =>
  `${words}\n    at ${name} (/srv/shop/${name}.js:${line}:9)\n` +
  '    at next (/srv/shop/node_modules/express/lib/router.js:149:13)\n';

const incidentsOf = (watch) => watch.jeeves.services.incidents.open().toReversed();

describe('a watched log', () => {
  it('has a card for each place that throws the same words', async () => {
    const watch = await createWatch();
    await watch.log(thrownIn('avatar'));
    await watch.log(thrownIn('pay'));
    await watch.log(thrownIn('avatar'));

    expect(watch.open()).toEqual([
      `2 ${WORDS} · avatar (avatar.js:3)`,
      `1 ${WORDS} · pay (pay.js:3)`,
    ]);
  });

  it('keeps one card while releases move the line, and values change the words', async () => {
    const watch = await createWatch();
    await watch.log(thrownIn('pay', 3, 'RangeError: tea is sold out'));
    await watch.log(thrownIn('pay', 3, 'RangeError: jam is sold out'));
    await watch.whileDown(() => {});
    await watch.log(thrownIn('pay', 40, 'RangeError: tea is sold out'));

    expect(incidentsOf(watch)).toMatchObject([{ count: 3 }]);
  });

  it('does not let a muted missing icon hide a broken checkout', async () => {
    const watch = await createWatch();
    await watch.log('ERROR GET /favicon.ico failed with 404\n');
    await watch.jeeves.say('/mute 1');
    await watch.log(
      'ERROR GET /checkout/17 failed with 500\nERROR GET /checkout/18 failed with 500\n',
    );

    expect(watch.open()).toEqual([
      '1 GET /favicon.ico failed with 404',
      '2 GET /checkout/… failed with 500',
    ]);
  });

  it('gives a model every frame of a long trace, masked', async () => {
    const watch = await createWatch();
    const frames = Array.from(
      { length: 60 },
      (_, n) => `    at step${n} (/srv/shop/node_modules/orm/step.js:${n + 1}:9)\n`,
    );
    await watch.log(
      thrownIn('pay', 3, 'Error: no postgres://ann:s3cr3t-word@db/shop') + frames.join(''),
    );
    const { database, incidents } = watch.jeeves.services;

    expect(incidents.evidenceOf(incidentsOf(watch)[0])).toContain(frames.join('').trimEnd());
    expect(watch.messages()[0]).not.toContain('step30');
    expect(JSON.stringify(database.all('SELECT sample, details FROM incidents'))).not.toContain(
      's3cr3t',
    );
  });

  it("leads a card with the exception and the app's own frame", async () => {
    const watch = await createWatch();
    const frame = (file, name) => `  File "${file}", line 7, in ${name}\n    call()\n`;
    await watch.log(
      'ERROR Exception on /pay [POST]\nTraceback (most recent call last):\n' +
        frame('/srv/venv/lib/python3.12/site-packages/flask/app.py', 'dispatch').repeat(40) +
        `${frame('/srv/shop/cart.py', 'total')}KeyError: 'price'\n`,
    );

    expect(watch.messages()[0]).toContain(
      "```\nKeyError: 'price'\n  at total (cart.py:7)\nLogged as: Exception on /pay [POST]\n```",
    );
  });

  it('leads a card that has no trace with the message, and not with its header', async () => {
    const watch = await createWatch();
    await watch.log('[2030-01-07 09:00:00 +0000] [28] [ERROR] Worker 31 was killed\n');

    expect(watch.messages()[0]).toContain('```\nWorker 31 was killed\n```');
  });

  it.each([
    ['FATAL the pool is gone', { isFatal: true, isSymptom: false }],
    ['{"level":60,"msg":"the pool is gone"}', { isFatal: true, isSymptom: false }],
    ['ERROR the pool is gone', { isFatal: false, isSymptom: false }],
    [
      '10.0.0.1 - - [07/Jan/2030:09:00:00 +0000] "POST /pay HTTP/1.1" 502 17 "-" "curl/8.0"',
      { isFatal: false, isSymptom: true },
    ],
  ])('says what is fatal, and what only a symptom: %s', async (line, details) => {
    const watch = await createWatch();
    await watch.log(`${line}\n`);

    expect(incidentsOf(watch)).toMatchObject([{ details }]);
  });

  it('stores little of an exception with 100,000 dots', async () => {
    const watch = await createWatch();
    await watch.log(thrownIn('pay', 3, `TypeError: a${'.'.repeat(100_000)}b`));

    const { incidents } = watch.jeeves.services;
    const known = incidents.knownEvents({ subject: { project: 'api' }, source: 'log-errors' });
    expect(known).toHaveLength(1);
    expect(JSON.stringify([known, incidents.open()]).length).toBeLessThan(10_000);
  });
});

describe('a muted pattern of format 1', () => {
  /** The first release stored a template and its shapes, and showed the first occurrence. */
  async function upgradedFrom(template, sample) {
    const watch = await createWatch();
    const origin = { subject: { project: 'api' }, source: 'log-errors' };
    const data = { template, shapes: [template] };
    watch.jeeves.services.incidents.report([
      { ...origin, key: '1', title: template, sample, data },
    ]);
    await watch.pass();
    await watch.jeeves.say('/mute 1');
    return watch;
  }

  const dotnet =
    'fail: Shop.Orders[0]\n      Order 7 failed\n      System.FormatException: No price.\n' +
    '         at Shop.Cart.Total() in /src/Cart.cs:line 9\n';
  const access = (path) =>
    `10.0.0.1 - - [07/Jan/2030:09:00:00 +0000] "GET ${path} HTTP/1.1" 500 17\n`;

  it.each([
    ['an exception', WORDS, thrownIn('avatar'), thrownIn('avatar', 20), thrownIn('pay')],
    [
      'a request',
      'GET <*> failed with <*>',
      'ERROR GET /favicon.ico failed with 404',
      'ERROR GET /favicon.ico failed with 404\n',
      'ERROR GET /checkout failed with 500\n',
    ],
    ['an access log', '"GET <*>" <*>', access('/feed'), access('/feed'), access('/pay')],
    [
      'a header with no message',
      'Shop.Orders[<*>]',
      dotnet,
      dotnet,
      dotnet.replace('Total', 'Tax'),
    ],
  ])(
    'stays muted, and no longer hides another: %s',
    async (_kind, template, sample, same, other) => {
      const watch = await upgradedFrom(template, sample);
      await watch.log(other);
      await watch.log(same);
      await watch.log(same);

      expect(incidentsOf(watch)).toMatchObject([
        { id: 1, count: 3, mutedUntil: Number.MAX_SAFE_INTEGER },
        { id: 2, count: 1 },
      ]);
    },
  );

  it('is known by its wording when its sample has lost the trace', async () => {
    const watch = await upgradedFrom(WORDS, WORDS);
    await watch.log(thrownIn('avatar'));
    await watch.log(thrownIn('avatar'));

    expect(incidentsOf(watch)).toMatchObject([{ id: 1, count: 3 }]);
  });
});
