import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../habitat/core/base/clock.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { commitFiles, createRepository } from '../../support/git.ts';
import { createWatch, wordFor } from './support.ts';

const errors = (count: number) =>
  Array.from({ length: count }, (_, n) => `ERROR order ${n} was refused\n`).join('');
const different = (count: number, from = 0) =>
  Array.from({ length: count }, (_, n) => `ERROR ${wordFor(from + n)} broke\n`).join('');

describe('an alert', () => {
  it('shows the sample, the start, the commits before and its buttons, with no model', async () => {
    const folder = createRepository({ 'logs/app.log': '' });
    const commit = commitFiles(folder, { 'pay.js': '' }, 'Round *prices*');
    const watch = await createWatch({ folder, clock: new FakeClock(new Date().toISOString()) });
    await watch.log('TypeError: total is null\n    at pay (pay.js:3:9)\n');

    const [card, ...others] = watch.jeeves.replies;
    expect(others).toEqual([]);
    expect(card.text).toContain('api: New error');
    expect(card.text).toContain('TypeError: total is null\n    at pay (pay.js:3:9)');
    expect(card.text).toMatch(/Began \d+ \w+, \d\d:\d\d/);
    expect(card.text).toContain(`\`${commit.slice(0, 7)}\` Round \\*prices\\*`);
    expect(card.buttons.flat()).toEqual([
      { label: 'Diagnose', command: '/diagnose 1' },
      { label: 'Fix', command: '/fix api #1' },
      { label: 'Resolve', command: '/resolve 1' },
      { label: 'Mute', command: '/mute 1' },
    ]);
    expect(watch.jeeves.gemini.requests).toEqual([]);
  });

  it('shows no commit that is too old to be a suspect', async () => {
    const folder = createRepository({ 'logs/app.log': '' });
    const clock = new FakeClock(new Date(Date.now() + 4 * DAY).toISOString());
    const watch = await createWatch({ folder, clock });
    await watch.log(errors(1));

    expect(watch.jeeves.services.incidents.get(1).details.commits).toHaveLength(1);
    expect(watch.messages()).toEqual([expect.not.stringContaining('Commits')]);
  });

  it('does not come for warnings, or for lines that mention errors', async () => {
    const watch = await createWatch();
    await watch.log('WARN slow\nINFO retrying after ERROR\nBuild done, 0 errors\n');

    expect(watch.messages()).toEqual([]);
  });

  it('is one message for 5,000 repeats, across a restart', async () => {
    const watch = await createWatch();
    await watch.log(errors(1));
    await watch.log(errors(2499));
    await watch.whileDown(() => watch.write(errors(2500)));
    await watch.pass(5000);

    expect(watch.messages()).toEqual([expect.stringContaining('5,000 times')]);
    expect(watch.jeeves.replies.length).toBeLessThanOrEqual(3);
  });

  it('is one message for an error that names a different user each time', async () => {
    const watch = await createWatch();
    for (const name of ['ada', 'bob', 'cy', 'dee', 'eve']) {
      await watch.log(`ERROR no mailbox for user ${name} here\n`);
    }

    expect(watch.open()).toEqual(['5 no mailbox for user … here']);
  });

  it('is one summary for 200 different errors, and the next error has its own card', async () => {
    const watch = await createWatch();
    await watch.log(different(150));
    await watch.log(different(50, 150) + different(1));
    await watch.pass(20_000);
    expect(watch.messages()).toEqual([expect.stringMatching(/200 different errors[^]*201 times/)]);

    await watch.log('ERROR disk is full\n');
    expect(watch.open()).toEqual(['201 200 different errors', '1 disk is full']);
  });

  it('gives way to a summary each quarter of an hour when new errors keep dripping in', async () => {
    const watch = await createWatch();
    for (let n = 0; n < 40; n++) {
      watch.write(different(1, n));
      await watch.skip(MINUTE);
    }

    expect(watch.messages()).toHaveLength(13);
    expect(watch.open().slice(10)).toEqual([14, 14, 2].map((n) => `${n} ${n} different errors`));
  });

  it('counts every error of a flood that has more kinds than are remembered', async () => {
    const watch = await createWatch();
    await watch.log(different(1500) + errors(10));
    await watch.pass(5000);

    expect(watch.open()).toEqual([expect.stringMatching(/^1510 1,?000 different errors/)]);
  });

  it('comes again after a quiet spell, but not each time for an error with a slow pace', async () => {
    const watch = await createWatch();
    await watch.log(errors(1));
    await watch.skip(2 * HOUR);
    expect(watch.messages()).toEqual([expect.stringContaining('gone quiet')]);

    await watch.log(errors(1));
    expect(watch.messages()[1]).toContain('An error is back');

    await watch.skip(2 * HOUR);
    await watch.log(errors(1));
    expect(watch.messages()).toHaveLength(2);
    expect(watch.open()).toEqual(['2 order … was refused']);
  });

  it('comes once for a spike, and not for a steady stream or a backlog', async () => {
    const watch = await createWatch();
    for (let minute = 0; minute < 15; minute++) {
      watch.write(errors(30));
      await watch.pass(MINUTE);
    }
    await watch.whileDown(() => watch.write(errors(3000)));
    await watch.pass(10_000);
    expect(watch.messages()).toHaveLength(1);

    await watch.log(errors(1000));
    await watch.log(errors(50_000));
    expect(watch.messages()).toEqual([
      expect.stringContaining('goes on in a newer card'),
      expect.stringMatching(/is spiking[^]*about 2\d a minute/),
    ]);
  });

  it('goes to the chat that is bound to the project', async () => {
    const watch = await createWatch();
    watch.jeeves.services.conversations.bind('telegram--5-topic-2', 'api');
    await watch.log(errors(1));

    expect(watch.jeeves.replies.map((reply) => reply.conversation)).toEqual([
      'telegram--5-topic-2',
    ]);
  });

  it('keeps secrets out of the card and the database', async () => {
    const watch = await createWatch({ env: { SHOP_TOKEN: 'correct-horse' } });
    await watch.log('ERROR bad token correct-horse\n');

    const stored = watch.jeeves.services.incidents.get(1);
    expect(JSON.stringify([stored, watch.messages()])).not.toContain('correct-horse');
    expect(stored.sample).toBe('ERROR bad token [secret]');
  });
});

describe('an incident', () => {
  it('stays silent once muted, through a return and pruning, until it is unmuted', async () => {
    const watch = await createWatch();
    await watch.log(errors(1));
    await watch.jeeves.tap('Mute');
    const said = watch.jeeves.replies.length;

    await watch.skip(40 * DAY);
    watch.jeeves.services.incidents.prune(watch.jeeves.clock.now());
    await watch.log(errors(15));
    await watch.pass(5000);
    expect(watch.jeeves.replies).toHaveLength(said);
    expect(await watch.jeeves.ask('/incidents')).toMatch(/No open incidents[^]*🔕 \*\*#1/);

    const [card] = await watch.jeeves.tap('Unmute');
    expect(card).toMatchObject({ card: 'incident-1', text: expect.stringContaining('16 times') });
  });

  it('can be muted for a time', async () => {
    const watch = await createWatch();
    await watch.log(errors(1));

    expect(await watch.jeeves.ask('/mute 1 soon')).toContain('such as 30m');
    expect(await watch.jeeves.ask('/mute 7')).toContain('no incident #7');
    expect(await watch.jeeves.ask('/mute #1 2h')).toContain('Muted until 7 Jan, 11:00');
    await watch.skip(3 * HOUR);
    await watch.log(errors(1));
    expect(watch.messages().at(-1)).toContain('An error is back');
  });

  it('is listed by /incidents and /status after a restart', async () => {
    const watch = await createWatch();
    await watch.log(errors(3));
    await watch.whileDown(() => {});

    expect(await watch.jeeves.ask('/incidents')).toMatch(
      /1 open incident[^]*3 times[^]*was refused/,
    );
    expect((await watch.jeeves.tap('#1'))[0].text).toContain('ERROR order 0 was refused');
    expect(await watch.jeeves.ask('/status api')).toContain('1 open incident');
  });

  it("is diagnosed by the project's sub-agent, who is shown the sample", async () => {
    const watch = await createWatch();
    await watch.log(errors(1));
    watch.jeeves.gemini.script('The card had expired.');

    const [answer] = await watch.jeeves.tap('Diagnose');
    expect(answer.text).toContain('The card had expired.');
    expect(answer.card).toBeUndefined();
    expect(JSON.stringify(watch.jeeves.gemini.requests)).toContain('ERROR order 0 was refused');
  });

  it('knows whether its pattern has been seen since a time, in a later incident too', async () => {
    const watch = await createWatch();
    const incidents = watch.jeeves.services.incidents;
    await watch.log(errors(1));
    const fixedAt = watch.jeeves.clock.now();
    await watch.skip(2 * HOUR);
    expect(incidents.seenSince(1, fixedAt)).toBe(false);

    await watch.log(errors(1));
    expect(incidents.seenSince(1, fixedAt)).toBe(true);

    await watch.jeeves.say('/unwatch api');
    expect(incidents.seenSince(1, watch.jeeves.clock.now())).toBeUndefined();
  });
});

describe('/watch and /unwatch', () => {
  it('miss nothing after the answer, and report nothing from while it was off', async () => {
    const watch = await createWatch({ project: { watch: undefined } });
    await watch.log('ERROR too early\n');
    expect(await watch.jeeves.ask('/watch api')).toContain('errors in `logs/*.log`');
    await watch.log('ERROR disk full\n');
    expect(watch.open()).toEqual(['1 disk full']);

    await watch.jeeves.say('/unwatch api');
    await watch.log('ERROR unheard\n');
    await watch.jeeves.say('/watch api');
    await watch.pass(4000);
    expect(watch.open()).toEqual([]);
    expect(watch.messages().join()).toContain('No longer watched');

    await watch.log('ERROR disk full\n');
    expect(watch.messages().at(-1)).toContain('An error is back');
  });

  it('say what is missing when there is nothing to watch', async () => {
    const watch = await createWatch({ project: { watch: undefined, logPatterns: [] } });

    expect(await watch.jeeves.ask('/watch api')).toContain('nothing to watch yet');
    expect(watch.jeeves.services.projects.get('api').watch).toBeUndefined();
  });

  it('are offered once, when a project first gets logs', async () => {
    const watch = await createWatch({ project: { watch: undefined, logPatterns: [] } });
    await watch.jeeves.tool('agents_update', {
      agentId: 'api',
      logPatterns: [{ pattern: 'logs/*.log' }],
    });
    await watch.pass(6000);
    await watch.whileDown(() => {});
    expect(watch.messages()).toEqual([expect.stringContaining('Shall I watch')]);

    await watch.jeeves.tap('Watch api');
    await watch.log('ERROR disk full\n');
    expect(watch.open()).toEqual(['1 disk full']);
  });
});
