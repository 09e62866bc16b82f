import { describe, expect, it } from 'vitest';
import { createBot, GROUP, mediaIn } from './support.ts';

const SUPERGROUP = -1009000;

describe('in a group', () => {
  it('mentions, replies and commands are answered', async () => {
    const jeeves = await createBot();
    const owner = jeeves.telegram.person({ group: GROUP });

    expect(await jeeves.say('@Jeeves_Test_Bot how is it?', owner)).toEqual([
      expect.stringContaining('how is it?'),
    ]);
    owner.reply(owner.replies[0], 'and now?');
    await jeeves.settle();
    expect(owner.texts[1]).toContain('and now?');

    for (const command of ['/help', '/help@jeeves_test_bot', '@jeeves_test_bot /help']) {
      expect(await jeeves.say(command, owner)).toEqual([expect.stringContaining('/status')]);
    }
    expect(jeeves.gemini.requests).toHaveLength(2);
    expect(jeeves.conversations()).toEqual([`telegram-${GROUP}`]);
  });

  it('everything else is left alone', async () => {
    const jeeves = await createBot();
    const owner = jeeves.telegram.person({ group: GROUP });
    const ann = jeeves.telegram.person({ user: 2002, group: GROUP });

    owner.reply(ann.send('Lunch?'), 'Yes');
    for (const text of ['/help@other_bot', '/roll', '@jeeves_test_bot2 hi']) owner.send(text);
    owner.forward('@jeeves_test_bot /reset');
    owner.upload({ kind: 'sticker', content: 'x' });
    owner.send('/help', { from: { id: 1087968824, is_bot: true, first_name: 'Group' } });
    await jeeves.settle();

    expect(owner.replies).toEqual([]);
  });

  it('an album counts whole, though only its caption has the mention', async () => {
    const jeeves = await createBot();
    const owner = jeeves.telegram.person({ group: GROUP });

    owner.album([{ content: 'one', caption: '@jeeves_test_bot compare' }, { content: 'two' }]);
    await jeeves.advance(1000);
    await jeeves.settle();

    expect(jeeves.gemini.requests.map(mediaIn)).toMatchObject([{ length: 2 }]);
  });

  it.each([true, false])(
    'replies follow a move to a supergroup (announced: %s)',
    async (announce) => {
      const jeeves = await createBot({ projects: ['api'] });
      await jeeves.say('/switch api', jeeves.telegram.person({ group: GROUP }));

      jeeves.telegram.migrate(GROUP, SUPERGROUP, { announce });
      await jeeves.settle();
      await jeeves.post({ text: 'An alert' }, GROUP);

      expect(jeeves.telegram.person({ group: SUPERGROUP }).texts).toEqual(['An alert']);
      expect(jeeves.services.conversations.chats.boundProject(`telegram-${SUPERGROUP}`)).toBe(
        'api',
      );
      jeeves.telegram.refusals.length = 0;
    },
  );
});

describe('a topic', () => {
  it.each([
    ['a forum', SUPERGROUP],
    ['a private chat', undefined],
  ])('in %s is a conversation of its own', async (_where, group) => {
    const jeeves = await createBot();
    const [first, second] = [5, 6].map((topic) => jeeves.telegram.person({ group, topic }));

    await jeeves.say('@jeeves_test_bot apples', first);
    await jeeves.say('@jeeves_test_bot pears', second);

    expect(first.texts).toEqual([expect.stringContaining('apples')]);
    expect(second.texts).toEqual([expect.stringContaining('pears')]);
    expect(jeeves.gemini.requests[1].historyText).not.toContain('apples');
    expect(jeeves.conversations()).toEqual(
      [5, 6].map((id) => `telegram-${group ?? 1001}-topic-${id}`),
    );
  });

  it("that is bound sends an allowed user's every message to its project, until /switch main", async () => {
    const jeeves = await createBot({ projects: ['api'] });
    const owner = jeeves.telegram.person({ group: SUPERGROUP, topic: 5 });
    const ann = jeeves.telegram.person({ user: 2002, group: SUPERGROUP, topic: 5 });
    expect(await jeeves.say('not for the bot', owner)).toEqual([]);

    await jeeves.say('/switch api', owner);
    expect(await jeeves.say('what is new?', owner)).toEqual([
      expect.stringContaining('what is new?'),
    ]);
    expect(jeeves.gemini.requests[0].toolNames).not.toContain('agent_ask');
    expect(await jeeves.say('chatter from a stranger', ann)).toEqual([]);
    expect(jeeves.services.conversations.alertsFor('api')).toBe(`telegram-${SUPERGROUP}-topic-5`);

    await jeeves.say('/switch main', owner);
    expect(await jeeves.say('not for the bot', owner)).toEqual([]);
  });

  it('that is bound under privacy mode gets one word on why it may stay silent', async () => {
    const jeeves = await createBot({ projects: ['api'], start: false });
    const owner = jeeves.telegram.person({ group: SUPERGROUP, topic: 5 });
    jeeves.telegram.state.reportsPrivacyMode = true;
    await jeeves.start();

    await jeeves.say('/switch api', owner);
    await jeeves.say('/switch api', owner);

    expect(owner.texts.filter((text) => text.includes('privacy mode'))).toHaveLength(1);
  });

  it('that was deleted has its replies sent to the chat itself', async () => {
    const jeeves = await createBot();

    jeeves.services.conversations.post('telegram-1001-topic-77', { text: 'An alert' });
    await jeeves.settle();

    expect(jeeves.owner.texts).toEqual(['An alert']);
    expect(jeeves.telegram.refusals.splice(0)).toEqual([
      expect.stringContaining('thread not found'),
    ]);
  });
});
