// Turns that something cut short or moved, and what later turns make of them.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { MINUTE } from '../../habitat/core/base/clock.ts';
import { call, completes, GUEST_ID, once, scenario, script, silent } from './framework/index.ts';

const deploy = (mark: string) => call('deploy', { mark });
const bump = (mark: string, ms = 0) => call('bump', { mark, ms });
const lastHistory = (s) => JSON.stringify(s.gemini.requests.at(-1).body.contents);
const ASK_API = { calls: [call('agent_ask', { agentId: 'api', message: 'ship it' })] };

it.each([
  ['/ask api ship it', []],
  ['ship api', [ASK_API]],
])(
  'guards against a sub-agent that waits for ever: it learns that its card for "%s" was withdrawn',
  async (text, before) => {
    const s = await scenario().withProject('api').start();
    s.model(script(...before, { calls: [deploy('v1')] }));
    await s.say(text);
    await s.say('/reset');

    await s.say('/ask api what now?');

    expect(lastHistory(s)).toContain('NOT_RUN');
    expect(lastHistory(s)).not.toContain('its result will follow');
    await s.assertConsistent();
  },
);

it('guards against a poisoned sub-agent: what was set aside leaves its history too', async () => {
  const s = await scenario().withProject('api').start();
  s.model(script(silent(), silent(), silent()));
  await s.say('/ask api poison');
  for (let restarts = 0; restarts < 3; restarts++) {
    s.kill();
    await s.restart();
  }

  await s.say('/ask api hi');

  expect(s.owner.texts[0]).toContain('set it aside');
  expect(s.gemini.requests.at(-1).historyText).not.toContain('poison');
  await s.assertConsistent();
});

it('guards against a vague history: after /stop, each call is known as done, unknown or not run', async () => {
  const s = await scenario().start();
  s.model(script({ calls: [bump('a'), bump('b', MINUTE), bump('c')] }));
  await s.say('do all three');
  await s.say('/stop');

  await s.say('how far did you get?');

  expect(lastHistory(s)).toMatch(/"done":"a".*OUTCOME_UNKNOWN.*NOT_RUN/);
  await s.assertConsistent();
});

it('guards against a request that comes back: one that the disk cut short is marked as unanswered', async () => {
  const s = await scenario().start();
  s.model(
    once(() => {
      s.isDiskFull = true;
      return 'Never stored.';
    }),
  );
  await s.say('delete the logs');
  s.isDiskFull = false;
  await s.finishWork();

  await s.say('hi');

  expect(s.gemini.requests.at(-1).historyText).toMatch(/delete the logs.*No answer.*hi$/s);
  await s.assertConsistent();
});

it('guards against starting over: a turn approved while /reset waits ends in its own session', async () => {
  const s = await scenario().start();
  s.model(script({ calls: [deploy('v1')] }, { text: 'Slow.', delayMs: MINUTE }, 'Deployed.'));
  await s.say('deploy');
  await s.say('think it over');
  await s.say('/reset');
  await s.tap('Approve');

  await s.finishWork();
  await s.say('hi');

  expect(s.effects).toEqual(['v1']);
  expect(s.gemini.requests.at(-1).historyText).toBe('hi');
  await s.assertConsistent();
});

it("guards against a lost approval: another chat's /reset of the sub-agent leaves it working", async () => {
  const s = await scenario().withProject('api').start();
  s.model(script({ calls: [deploy('v1')] }, 'Shipped.'));
  await s.say('/ask api ship it');
  await s.say('/switch api', s.guest);
  await s.say('/reset', s.guest);

  expect(await s.tap('Approve')).toEqual(['Shipped.']);
  expect(s.effects).toEqual(['v1']);
  await s.assertConsistent();
});

it('guards against two turns in one history: work under way follows a group to its supergroup', async () => {
  const s = await scenario().start();
  s.model(script({ calls: [bump('slow', MINUTE)] }, 'First.', 'Second.'));
  await s.say('@jeeves_test_bot one', s.telegram.person({ group: -5 }));
  s.telegram.migrate(-5, -1005);
  const supergroup = s.telegram.person({ group: -1005 });

  expect(await s.say('@jeeves_test_bot two', supergroup)).toEqual([]);
  expect(await s.say('/stop', supergroup)).toEqual(['Stopped, and dropped 1 waiting message.']);
  await s.assertConsistent();
});

it("guards against two turns in one history: a supergroup waits for its group's scheduled prompt", async () => {
  const s = await scenario().start();
  const schedule = call('schedule', { when: 'in 2h', run: 'check up' });
  const group = s.telegram.person({ group: -5 });
  s.model(script({ calls: [schedule] }, 'Set.', { calls: [bump('slow', 9 * MINUTE)] }, 'Checked.'));
  await s.say('@jeeves_test_bot check up later', group);
  await s.tap('Approve', group);
  await s.jump(121 * MINUTE);
  s.telegram.migrate(-5, -1005);
  const supergroup = s.telegram.person({ group: -1005 });

  expect(await s.say('@jeeves_test_bot hi', supergroup)).toEqual([]);
  await s.jump(9 * MINUTE);

  expect(supergroup.texts).toEqual([expect.stringContaining('Checked.'), 'Very good.']);
  await s.assertConsistent();
});

it('guards against the wrong project: an approved /ask to a removed one goes to no other', async () => {
  const s = await scenario().withProject('api').withProject('web').start();
  s.model(completes('Shipped.', deploy('v1')));
  await s.say('/switch web');
  await s.say('/ask api ship it');
  s.services.projects.remove('api');

  expect(await s.tap('Approve')).toEqual([expect.stringContaining('There is no project')]);
  expect(s.effects).toEqual([]);
  await s.assertConsistent();
});

it('guards against a late move: what a supergroup has said since is not replaced', async () => {
  const s = await scenario().start();
  s.expectedRefusals = /upgraded to a supergroup/;
  s.telegram.migrate(-5, -1005, { announce: false });
  const supergroup = s.telegram.person({ group: -1005 });
  await s.say('@jeeves_test_bot the word is banana', supergroup);
  s.services.conversations.post('telegram--5', 'An old reminder.');
  await s.finishWork();

  await s.say('@jeeves_test_bot which word?', supergroup);

  expect(supergroup.texts).toContain('An old reminder.');
  expect(s.gemini.requests.at(-1).historyText).toContain('banana');
  await s.assertConsistent();
});

it("guards against a card that nobody can answer: a guest's schedule asks in the owner's chat", async () => {
  const s = await scenario().start();
  const schedule = call('schedule', { when: '*/30 * * * *', run: 'deploy' });
  s.model(script({ calls: [schedule] }, 'Set.', { calls: [deploy('v1')] }, 'Deployed.'));
  await s.say('deploy twice an hour', s.guest);
  await s.tap('Approve');
  await s.jump(30 * MINUTE);
  await s.advance(MINUTE);

  expect(s.owner.texts.at(-1)).toMatch(/May I\?.*Deploy v1/s);
  await s.tap('Approve');
  expect(s.guest.texts.at(-1)).toContain('Deployed.');
  await s.assertConsistent();
});

it('guards against a chat held by another: /stop frees a turn that waits for its last try', async () => {
  const s = await scenario().start();
  s.model(script(...Array.from({ length: 5 }, silent)));
  await s.say('poison', s.guest);
  await s.say('innocent');
  for (let restarts = 0; restarts < 2; restarts++) {
    s.kill();
    await s.restart();
  }
  await s.say('/stop');

  expect(await s.say('hi')).toEqual(['Very good.']);
  await s.say('/stop', s.guest);
  await s.assertConsistent();
});

it.each([`telegram-${GUEST_ID}`, `telegram-${GUEST_ID}/transcript.jsonl`])(
  'guards against a deletion that fails or is undone: %s can go in mid-turn',
  async (path) => {
    const s = await scenario().start();
    await s.say('the word is banana', s.guest);
    s.model(script({ calls: [bump('a', MINUTE), bump('b')] }, 'Done.'));
    await s.say('bump it', s.guest);
    rmSync(join(s.sessionsDir, path), { recursive: true });
    await s.advance(MINUTE);

    await s.say('hi', s.guest);

    expect(s.guest.texts).toEqual(['Very good.', 'Done.', 'Very good.']);
    expect(lastHistory(s)).not.toContain('banana');
    await s.assertConsistent();
  },
);

it('guards against a chat past help: /reset works when its transcript cannot be read', async () => {
  const s = await scenario().start();
  const transcript = join(s.sessionsDir, 'telegram-1001/transcript.jsonl');
  mkdirSync(transcript, { recursive: true, mode: 0o700 });

  expect(await s.say('hi')).toEqual([expect.stringMatching(/Cannot read.*\/reset/)]);
  await s.say('/reset');

  expect(await s.say('hi')).toEqual(['Very good.']);
  rmSync(transcript, { recursive: true });
  await s.assertConsistent();
});
