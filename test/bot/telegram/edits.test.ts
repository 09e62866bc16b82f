import { describe, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../../habitat/core/base/clock.ts';
import { GUEST_ID, scenario, script, SECRET, silent } from '../../scenarios/framework/index.ts';
import { createBot, GROUP } from './support.ts';

const OFFER = expect.stringContaining('I have not run the new text');

async function start(builder = scenario()) {
  const s = await builder.start();
  s.model(({ userText }) => `You said: ${userText}`);
  const send = async (text, person = s.owner) => {
    const message = person.send(text);
    await s.settle();
    return message;
  };
  const edit = async (message, text, person = s.owner) => {
    const seen = person.replies.length;
    person.edit(message, text);
    await s.settle();
    return person.texts.slice(seen);
  };
  return { s, send, edit };
}

describe('an edited message', () => {
  it('takes the new text, and keeps its place, while it still waits', async () => {
    const { s, send, edit } = await start();
    s.model(script(silent()));
    await send('first');
    const second = await send('/reset now');
    await send('third');

    expect(await edit(second, '/reset')).toEqual([]);
    await s.restart();

    expect(s.owner.texts).toEqual([
      'You said: first',
      expect.stringContaining('A fresh start'),
      'You said: third',
    ]);
    await s.assertConsistent();
  });

  it('runs again only after a tap, once, and also after a restart', async () => {
    const { s, send, edit } = await start();
    const message = await send('restart teh api');
    await s.advance(MINUTE);

    expect(await edit(message, 'restart the api')).toEqual([OFFER]);
    const editUpdate = s.owner.lastUpdate;
    const offer = structuredClone(s.owner.replies.at(-1));
    await s.restart();
    expect(s.gemini.requests).toHaveLength(1);

    expect(await s.tap('Run the new text')).toEqual(['You said: restart the api']);
    s.owner.tap('Run the new text', offer);
    s.telegram.state.updates.redeliver({ ...editUpdate, update_id: 9000 });
    await s.settle();

    expect(s.owner.texts.slice(1)).toEqual([
      'Running the new text.',
      'You said: restart the api',
      'That edit has been run, or is gone.',
    ]);
    await s.assertConsistent();
  });

  it.each([0, 1, 2, 3, 4])('runs once when Jeeves is killed %i writes after the tap', async (n) => {
    const { s, send, edit } = await start();
    await edit(await send('one'), 'two');

    s.killAfterWrites(n);
    await s.tap('Run the new text');
    await s.restart();
    await s.finishWork();

    expect(s.owner.texts.filter((text) => text === 'You said: two')).toHaveLength(1);
    await s.assertConsistent();
  });

  it('has one button, for its newest text', async () => {
    const { s, send, edit } = await start();
    const message = await send('one');

    await edit(message, 'two');
    expect(await edit(message, 'three')).toEqual([]);

    expect(await s.tap('Run the new text')).toEqual(['You said: three']);
    expect(await edit(message, 'four')).toEqual([OFFER]);
  });

  it('is held to its usage like any typed command', async () => {
    const { s, send, edit } = await start();
    await edit(await send('/help'), '/reset everything');

    expect(await s.tap('Run the new text')).toEqual([expect.stringContaining('cannot place')]);
  });

  it('is passed over when its text is the same, as after a reaction', async () => {
    const { s, send, edit } = await start();
    const message = await send('hello');

    expect(await edit(message, 'hello')).toEqual([]);
    await s.jump(5 * DAY);
    s.services.conversations.inbox.prune(s.clock.now());
    expect(await edit(message, 'hello')).toEqual([]);
  });

  it("gets no word when it is a stranger's, a live location or talk in a group", async () => {
    const { s, send, edit } = await start();
    const inGroup = s.telegram.person({ group: GROUP });
    const place = s.owner.send('', { location: { latitude: 1, longitude: 2, live_period: 900 } });

    expect(await edit(await send('hi', s.stranger), '/status', s.stranger)).toEqual([]);
    expect(await edit(place, '')).toEqual([]);
    expect(await edit(await send('lunch?', inGroup), 'dinner?', inGroup)).toEqual([]);
    expect(s.gemini.requests).toEqual([]);
  });

  it('is offered in a group once it names the bot, and only its sender can run it', async () => {
    const { s, send, edit } = await start();
    const owner = s.telegram.person({ group: GROUP });
    const guest = s.telegram.person({ group: GROUP, user: GUEST_ID, name: 'Gus' });

    expect(await edit(await send('up?', guest), '@jeeves_test_bot up?', guest)).toEqual([OFFER]);
    expect(await s.tap('Run the new text', owner)).toEqual(['Only its sender can run that edit.']);
    expect(await s.tap('Run the new text', guest)).toEqual(['You said: Gus: up?']);
  });

  it.each([
    ['/secret TOKEN swordfish-4711', 'Stored TOKEN'],
    ['/secrt TOKEN swordfish-4711', 'nothing was stored'],
    [`log in with ${SECRET}`, 'neither kept it nor run it'],
  ])('is deleted when it becomes %j', async (text, answer) => {
    const { s, send, edit } = await start();
    const message = await send('hello');

    expect(await edit(message, text)).toEqual([expect.stringContaining(answer)]);

    expect(s.owner.messages).not.toContain(message);
    const { database } = s.services;
    const kept = ['inbox', 'settings'].map((table) => database.all(`SELECT * FROM ${table}`));
    expect(JSON.stringify(kept)).not.toContain(text.split(' ').at(-1));
    await s.assertConsistent();
  });

  it('comes by webhook too', async () => {
    const jeeves = await createBot({ webhook: { url: 'https://bot.example/jeeves', port: 0 } });
    const { port } = await jeeves.bot.ready;
    const deliver = async () => {
      await jeeves.telegram.state.updates.postTo(port);
      await jeeves.settle();
    };
    const message = jeeves.owner.send('helo');
    await deliver();

    jeeves.owner.edit(message, 'hello');
    await deliver();

    expect(jeeves.owner.texts).toEqual(['You said: helo', OFFER]);
  });
});
