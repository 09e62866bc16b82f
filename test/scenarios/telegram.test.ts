import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../habitat/core/base/clock.ts';
import { call, completes, GUEST_ID, once, scenario, SECRET, silent } from './framework/index.ts';

it('guards against a lost reply: 502s are retried for as long as it takes', async () => {
  const s = await scenario().start();
  s.telegram.fail({ kind: 'server', times: 12 });

  await s.say('hi');
  await s.finishWork();

  expect(s.owner.texts).toEqual([expect.stringMatching(/Very good\.$/)]);
  await s.assertConsistent();
});

it('guards against a flood ban: part 2 of 3 waits for retry_after, and each part appears once', async () => {
  const s = await scenario().start();
  const parts = ['a', 'b', 'c'].map((letter) => letter.repeat(3000));
  s.model(completes(parts.join('\n\n')));
  s.telegram.fail({ kind: 'flood', retryAfter: 2, skip: 1 });

  await s.say('hi');
  await s.advance(2 * SECOND - 1);
  expect(s.owner.texts).toEqual([parts[0]]);

  await s.advance(SECOND);
  expect(s.owner.texts).toEqual(parts);
  await s.assertConsistent();
});

it('guards against one chat holding up the rest', async () => {
  const s = await scenario().start();
  s.telegram.fail({ kind: 'flood', retryAfter: 60, chat: GUEST_ID });

  expect(await s.say('hi', s.guest)).toEqual([]);
  expect(await s.say('hi')).toEqual(['Very good.']);

  await s.finishWork();
  expect(s.guest.texts).toEqual(['Very good.']);
  await s.assertConsistent();
});

it('guards against answering twice: a redelivered update is dropped, after a restart too', async () => {
  const s = await scenario().start();
  await s.say('hi');
  await s.shutDown();
  s.telegram.state.updates.redeliver(s.owner.lastUpdate);

  await s.restart();

  expect(s.owner.texts).toEqual(['Very good.']);
  await s.assertConsistent();
});

it('guards against a deaf bot: an hour of 409s is explained, backed off from, and recovered from', async () => {
  const s = await scenario().start();
  const endConflict = s.telegram.fail({ kind: 'conflict', method: 'getUpdates', times: Infinity });
  await s.advance(2 * MINUTE);
  await s.jump(HOUR);
  s.owner.send('anyone there?');

  expect(s.notices.join()).toMatch(/another/i);
  expect(s.telegram.callsTo('getUpdates').length).toBeLessThan(20);

  endConflict();
  await s.finishWork();
  expect(s.owner.texts).toContain('Very good.');
  await s.assertConsistent();
});

it('guards against losing a group: its history follows it to a supergroup', async () => {
  const s = await scenario().start();
  await s.say('@jeeves_test_bot the word is banana', s.telegram.person({ group: -5 }));
  s.telegram.migrate(-5, -1005);

  const supergroup = s.telegram.person({ group: -1005 });
  expect(await s.say('@jeeves_test_bot which word?', supergroup)).toEqual(['Very good.']);
  expect(s.gemini.requests[1].historyText).toContain('banana');
  await s.assertConsistent();
});

it('guards against strangers: one refusal with their id, then silence, and no model', async () => {
  const s = await scenario().start();
  for (const text of ['hi', '/status', '/start', 'please']) await s.say(text, s.stranger);
  await s.restart();
  await s.say('hello?', s.stranger);

  expect(s.stranger.texts).toEqual([expect.stringContaining('6666')]);
  expect(s.gemini.requests).toEqual([]);
  await s.assertConsistent();
});

it('guards against a stop that waits its turn: /stop ends the request and drops what is queued', async () => {
  const s = await scenario().start();
  s.model(once(silent()));
  await s.say('think hard');
  await s.say('and then this');

  expect(await s.say('/help')).toHaveLength(1);
  expect(await s.say('/stop')).toEqual(['Stopped, and dropped 1 waiting message.']);
  expect(await s.say('hi')).toEqual(['Very good.']);
  await s.assertConsistent();
});

it('guards against a leaked token: a failed connection is logged without it', async () => {
  const s = await scenario().start();
  s.telegram.fail({ kind: 'drop-before', method: /getUpdates|sendMessage/, times: 4 });
  await s.say('hi');
  await s.finishWork();

  const log = readFileSync(join(s.workDir, 'state/logs/jeeves.log'), 'utf8');
  expect(log).toContain('ECONNRESET');
  expect(log + s.notices.join()).not.toContain(s.telegram.token.split(':')[1]);
  await s.assertConsistent();
});

it('guards against a leaked secret: it is masked in messages, results, and across streamed chunks', async () => {
  const s = await scenario().start();
  const chunks = ['It is ', SECRET.slice(0, 15), SECRET.slice(15), ', sir.'];
  s.model(({ step }) =>
    step === 0 ? { calls: [call('recite')] } : { text: chunks, chunkDelayMs: 2000 },
  );

  await s.say(`is it ${SECRET}?`);
  await s.finishWork();

  expect(s.telegram.callsTo('sendMessageDraft')).not.toEqual([]);
  expect(s.owner.texts).toEqual(['It is [secret], sir.']);
  await s.assertConsistent();
});
