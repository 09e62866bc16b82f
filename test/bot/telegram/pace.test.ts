import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../habitat/core/base/clock.ts';
import { createBot, GROUP } from './support.ts';

const CARDS = Array.from({ length: 9 }, (_, n) => `card-${n}`);
const buttons = [[{ label: 'Mute', command: '/hush' }]];
const ANY_CALL = /^(send|edit)Message/;

/** A bot under Telegram's limits, with nine cards in a chat. */
async function withCards({ group, commands = [] } = {}) {
  const jeeves = await createBot({ rateLimits: true, commands });
  const person = jeeves.telegram.person({ group });
  const post = (reply) => jeeves.post(reply, group);
  const editAll = (n) => post(CARDS.map((card) => ({ card, text: `${card} ×${n}`, buttons })));
  await editAll(0);
  await jeeves.advance(MINUTE);

  const keepBusy = async (from, to) => {
    for (let count = from; count <= to; count++) {
      await editAll(count);
      await jeeves.advance(2 * SECOND);
    }
  };
  return { jeeves, person, post, keepBusy };
}

describe.each([
  ['a private chat', undefined],
  ['a group', GROUP],
])('nine busy cards in %s', (_, group) => {
  it('delay no answer and no alert, meet no flood limit, and end up current', async () => {
    const { jeeves, person, post, keepBusy } = await withCards({ group });
    await keepBusy(1, 45);

    expect(await jeeves.say('@jeeves_test_bot hi', person)).toEqual([
      expect.stringContaining('You said'),
    ]);
    await post({ card: 'fatal', text: 'FATAL' });
    expect(person.texts.at(-1)).toBe('FATAL');
    expect(person.texts.filter((text) => text.endsWith('×0'))).toEqual([]);

    await jeeves.advance(90 * SECOND);
    expect(person.texts.slice(0, 9)).toEqual(CARDS.map((card) => `${card} ×45`));
    expect(jeeves.telegram.floods).toBe(0);
  });
});

describe('stale edits', () => {
  it.each(['an outage', 'a restart'])('do not hold up a new alert after %s', async (what) => {
    const { jeeves, person, post, keepBusy } = await withCards();
    const mend = jeeves.telegram.fail({ kind: 'server', method: ANY_CALL, times: Infinity });
    await keepBusy(1, 17);
    if (what === 'a restart') await jeeves.restart();
    mend();
    const before = jeeves.telegram.calls.length;

    await post({ card: 'fatal', text: 'FATAL' });
    expect(person.texts.at(-1)).toBe('FATAL');

    await jeeves.advance(20 * SECOND);
    const calls = jeeves.telegram.calls.slice(before).filter(({ method }) => ANY_CALL.test(method));
    expect(calls[0].params.text).toBe('FATAL');
    expect(calls).toHaveLength(10);
    expect(person.texts.slice(0, 9)).toEqual(CARDS.map((card) => `${card} ×17`));
    expect(jeeves.telegram.floods).toBe(0);
  });

  it('let the card that was tapped go first', async () => {
    const run = ({ post, tappedCard }) => post({ card: tappedCard, text: 'Muted' });
    const hush = { name: 'hush', description: 'Hush', effect: 'repeatable', run };
    const { jeeves, person, keepBusy } = await withCards({ commands: [hush] });
    await keepBusy(1, 2);

    await jeeves.tap('Mute');

    expect(person.texts[8]).toBe('Muted');
  });
});

describe('the versions of a card that wait', () => {
  async function afterOutage(before, during) {
    const jeeves = await createBot({ rateLimits: true });
    await jeeves.post(before);
    jeeves.telegram.fail({ kind: 'flood', method: ANY_CALL, retryAfter: 5 });
    for (const reply of during) await jeeves.post(reply);
    await jeeves.advance(MINUTE);
    return jeeves.owner.replies;
  }

  it('become one message, with the place and the sound of the first', async () => {
    const replies = await afterOutage(undefined, [
      { card: 'a', text: 'Down' },
      { text: 'Other' },
      { card: 'a', text: 'Still down', isSilent: true },
    ]);

    expect(replies).toMatchObject([
      { text: 'Still down', silent: undefined, edits: 0 },
      { text: 'Other' },
    ]);
  });

  it('lose neither a new post nor a pin', async () => {
    const replies = await afterOutage({ card: 'a', text: 'Working', buttons }, [
      { card: 'a', text: 'Testing', isPinned: true, isSilent: true },
      { card: 'a', text: 'Proven', postsAnew: true },
      { card: 'a', text: 'Proven, and pushed' },
    ]);

    expect(replies).toMatchObject([
      { text: 'Working' },
      { text: 'Proven, and pushed', silent: undefined, pinned: true },
    ]);
  });

  it('lose no file', async () => {
    const replies = await afterOutage({ card: 'a', text: 'Working' }, [
      { card: 'a', text: 'Ready', file: { name: 'fix.diff', content: '+1' } },
      { card: 'a', text: 'Pushed' },
    ]);

    expect(replies).toMatchObject([{ text: 'Pushed' }, { file: { name: 'fix.diff' } }]);
  });
});

it('shares the limit of a group among its topics, and that of the bot among its chats', async () => {
  const jeeves = await createBot({ rateLimits: true });
  const numbers = Array.from({ length: 40 }, (_, n) => n + 2);
  const people = numbers.flatMap((n) => [
    jeeves.telegram.person({ group: GROUP, topic: n }),
    jeeves.telegram.person({ group: -n }),
  ]);

  for (const n of numbers) {
    jeeves.services.conversations.post(`telegram-${GROUP}-topic-${n}`, 'Down');
    jeeves.services.conversations.post(`telegram-${-n}`, 'Down');
  }
  await jeeves.advance(3 * MINUTE);

  expect(people.flatMap(({ texts }) => texts)).toHaveLength(80);
  expect(jeeves.telegram.floods).toBe(0);
});
