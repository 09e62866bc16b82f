import { describe, expect, it } from 'vitest';
import { startTelegram } from '../../../bot/telegram/bot.ts';
import { createBot, GROUP } from './support.ts';

const ANN = { user: 2002, name: 'Ann' };

describe('a stranger', () => {
  it('gets one refusal with their id, then silence, also after a restart', async () => {
    const jeeves = await createBot();
    const ann = jeeves.telegram.person(ANN);

    await jeeves.say('hello', ann);
    await jeeves.say('/status', ann);
    await jeeves.restart();
    await jeeves.say('anyone there?', ann);

    expect(ann.texts).toEqual([expect.stringContaining('2002')]);
    expect(jeeves.gemini.requests).toEqual([]);
    expect(jeeves.inbox()).toEqual([]);
  });

  it('cannot use a button, and is told so once', async () => {
    const jeeves = await createBot();
    const owner = jeeves.telegram.person({ group: GROUP });
    const ann = jeeves.telegram.person({ ...ANN, group: GROUP });
    await jeeves.say('/help', owner);
    await jeeves.post({ text: 'Card', buttons: [[{ label: 'Reset', command: '/reset' }]] }, GROUP);

    await jeeves.tap('Reset', ann);
    await jeeves.tap('Reset', ann);

    expect(jeeves.inbox()).toHaveLength(1);
    expect(ann.toasts).toEqual([expect.stringContaining('2002')]);
    expect(jeeves.telegram.state.openTaps.size).toBe(0);
  });

  it('has no file of theirs downloaded', async () => {
    const jeeves = await createBot();
    jeeves.telegram.person(ANN).upload({ name: 'a.txt', content: 'x' });
    await jeeves.settle();

    expect(jeeves.telegram.callsTo('getFile')).toEqual([]);
  });
});

describe('TELEGRAM_ALLOWED_USERS', () => {
  it('makes the first id the owner, whose chat gets the alerts, and lets the others in', async () => {
    const jeeves = await createBot({ env: { TELEGRAM_ALLOWED_USERS: ' 1001, 2002 ' } });
    const ann = jeeves.telegram.person(ANN);

    expect(jeeves.services.conversations.home()).toBe('telegram-1001');
    expect((await jeeves.bot.ready).pairingLink).toBeUndefined();
    expect(await jeeves.say('hello', ann)).toEqual(['You said: hello']);
    expect(await jeeves.say('/allow 3003', ann)).toEqual([expect.stringMatching(/owner/)]);
    expect(await jeeves.say('hi', jeeves.telegram.person({ user: 3003 }))).toEqual([
      expect.stringContaining('private bot'),
    ]);
  });

  it('is refused at the start when it holds a name in place of an id', async () => {
    const { services } = await createBot({
      env: { TELEGRAM_ALLOWED_USERS: '1001,@ann' },
      start: false,
    });

    expect(() => startTelegram(services)).toThrow(/Entry 2 of TELEGRAM_ALLOWED_USERS/);
  });
});

describe('pairing', () => {
  const unpaired = async () => {
    const jeeves = await createBot({ env: { TELEGRAM_ALLOWED_USERS: '' } });
    const link = (await jeeves.bot.ready).pairingLink;
    return { jeeves, link, code: new URL(link).searchParams.get('start') };
  };

  it('is pointed out in the terminal when someone writes before it, and still works', async () => {
    const { jeeves, code } = await unpaired();

    await jeeves.say('/start');
    expect(jeeves.notices).toEqual([expect.stringMatching(/1001.*open the pairing link/)]);

    await jeeves.say(`/start ${code}`);
    expect(await jeeves.say('hello')).toEqual(['You said: hello']);
  });

  it('makes whoever opens the link the owner, once and for good', async () => {
    const { jeeves, link, code } = await unpaired();
    const ann = jeeves.telegram.person(ANN);
    expect(link).toMatch(/^https:\/\/t\.me\/jeeves_test_bot\?start=[0-9a-f]{32}$/);

    await jeeves.say(`/start ${code}`);
    expect(await jeeves.say(`/start ${code}`, ann)).toEqual([
      expect.stringContaining('private bot'),
    ]);
    expect(jeeves.notices).toEqual([expect.stringContaining('id 1001')]);
    await jeeves.restart();

    expect((await jeeves.bot.ready).pairingLink).toBeUndefined();
    expect(jeeves.services.conversations.home()).toBe('telegram-1001');
    expect(await jeeves.say('hello')).toEqual(['You said: hello']);
    expect(JSON.stringify(jeeves.inbox())).not.toContain(code);
  });

  it('takes no wrong code, and no code in a group', async () => {
    const { jeeves, code } = await unpaired();

    await jeeves.say('/start');
    await jeeves.say('/start 0123');
    await jeeves.say(`/start ${code}`, jeeves.telegram.person({ ...ANN, group: GROUP }));

    expect(jeeves.inbox()).toEqual([]);
    expect(jeeves.services.conversations.home()).toBeUndefined();
  });

  it('works after a refusal and a restart', async () => {
    const { jeeves, code } = await unpaired();
    await jeeves.say('hello');
    await jeeves.restart();

    await jeeves.say(`/start ${code}`);

    expect(await jeeves.say('hello')).toEqual(['You said: hello']);
  });

  it('counts for nothing once TELEGRAM_ALLOWED_USERS names someone else', async () => {
    const { jeeves, code } = await unpaired();
    await jeeves.say(`/start ${code}`);

    jeeves.write('.env', 'TELEGRAM_ALLOWED_USERS=2002\n');

    expect(await jeeves.say('hello')).toEqual([expect.stringContaining('private bot')]);
    await jeeves.say('hello', jeeves.telegram.person(ANN));
    expect(jeeves.services.conversations.home()).toBe('telegram-2002');
  });
});

describe('/allow and /revoke', () => {
  it('let someone in and shut them out with a tap each', async () => {
    const jeeves = await createBot();
    const ann = jeeves.telegram.person(ANN);
    await jeeves.say('let me in', ann);

    await jeeves.say('/allow');
    expect(await jeeves.tap('2002 · Ann')).toEqual([expect.stringContaining('Ann (2002) can use')]);
    await jeeves.restart();
    expect(await jeeves.say('hello', ann)).toEqual(['You said: hello']);

    await jeeves.say('/revoke');
    await jeeves.tap('2002 · Ann');
    expect(await jeeves.say('hello', ann)).toEqual([]);
  });

  it('take the author of the message that they reply to', async () => {
    const jeeves = await createBot();
    const ann = jeeves.telegram.person({ ...ANN, group: GROUP });
    jeeves.telegram.person({ group: GROUP }).reply(ann.send('May I?'), '/allow');
    await jeeves.settle();

    expect(await jeeves.say('hello', jeeves.telegram.person(ANN))).toEqual(['You said: hello']);
  });

  it("keep a project's alerts from someone who lost access", async () => {
    const jeeves = await createBot({ projects: ['api'] });
    await jeeves.say('/allow 2002');
    await jeeves.say('/switch api', jeeves.telegram.person(ANN));

    await jeeves.say('/revoke 2002');

    expect(jeeves.services.conversations.alertsFor('api')).toBe('telegram-1001');
  });

  it('send the owner what was meant for a topic of someone who lost access', async () => {
    const jeeves = await createBot({ projects: ['api'] });
    const ann = jeeves.telegram.person({ ...ANN, topic: 5 });
    await jeeves.say('/allow 2002');
    await jeeves.say('/switch api', ann);
    await jeeves.say('/revoke 2002');

    const alert = { text: 'api is down', buttons: [[{ label: 'Logs', command: '/logs api' }]] };
    await jeeves.post(alert, '2002-topic-5');

    expect(ann.texts).not.toContain('api is down');
    expect(jeeves.owner.texts.at(-1)).toBe('api is down');
    expect(jeeves.services.conversations.alertsFor('api')).toBe('telegram-1001');
  });

  it.each([
    ['/allow @ann', /not a user id/],
    ['/revoke 1001', /You are the owner/],
    ['/revoke 2002', /TELEGRAM_ALLOWED_USERS/],
    ['/revoke 3003', /has no access/],
  ])('explain %s', async (command, answer) => {
    const jeeves = await createBot({ env: { TELEGRAM_ALLOWED_USERS: '1001,2002' } });

    expect(await jeeves.say(command)).toEqual([expect.stringMatching(answer)]);
  });
});
