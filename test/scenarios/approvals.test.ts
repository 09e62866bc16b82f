import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { DAY } from '../../habitat/core/base/clock.ts';
import { call, completes, GUEST_ID, scenario, script } from './framework/index.ts';

const deploy = (mark: string) => call('deploy', { mark });
const report = ({ results }) => JSON.stringify(results.at(-1)?.result ?? 'late');

it('guards against a deadlock: Approve is handled at once, and only once', async () => {
  const s = await scenario().start();
  s.model(completes('Deployed.', deploy('v1')));
  await s.say('deploy');
  const card = structuredClone(s.owner.replies[0]);
  expect(s.effects).toEqual([]);

  expect(await s.tap('Approve')).toEqual(['Deployed.']);
  s.owner.tap('Approve', card);
  await s.settle();

  expect(s.effects).toEqual(['v1']);
  expect(s.owner.texts).toEqual([
    '✅ Approved\n\nDeploy v1',
    'Deployed.',
    expect.stringContaining('already'),
  ]);
  await s.assertConsistent();
});

it('guards against a standing permit: the same call asks again', async () => {
  const s = await scenario().start();
  s.model(script({ calls: [deploy('v1')] }, { calls: [deploy('v1')] }, report));
  await s.say('deploy');

  expect(await s.tap('Approve')).toEqual([expect.stringContaining('May I?')]);
  expect(await s.tap('Deny')).toEqual([expect.stringContaining('DENIED')]);
  expect(s.effects).toEqual(['v1']);
  await s.assertConsistent();
});

it('guards against nagging: the approvals of one step share one card', async () => {
  const s = await scenario().start();
  s.model(completes('Both.', deploy('a'), call('bump', { mark: 'free' }), deploy('b')));

  expect(await s.say('deploy both')).toEqual(['May I?\n\nDeploy a\n\nDeploy b']);
  await s.tap('Approve');

  expect(s.effects).toEqual(['free', 'a', 'b']);
  await s.assertConsistent();
});

it('guards against approving one thing and getting another: a changed diff is shown again', async () => {
  const s = await scenario().withProject('api').start();
  const readme = join(s.workDir, 'repos/api/README.md');
  s.model(
    completes('Done.', call('write_file', { agentId: 'api', path: 'README.md', content: 'new\n' })),
  );
  await s.say('rewrite it');
  writeFileSync(readme, 'an hour of work\n');

  expect(await s.tap('Approve')).toEqual([expect.stringContaining('-an hour of work')]);
  expect(readFileSync(readme, 'utf8')).toBe('an hour of work\n');
  await s.assertConsistent();
});

it("guards against a forgotten question: a sub-agent's approval works after a kill", async () => {
  const s = await scenario().withProject('api').start();
  const ask = call('agent_ask', { agentId: 'api', message: 'Ship it.' });
  s.model(script({ calls: [ask] }, { calls: [deploy('v1')] }, 'Shipped.', report));
  await s.say('ship api');
  s.kill();
  await s.restart();

  expect(await s.tap('Approve')).toEqual([expect.stringContaining('Shipped.')]);
  expect(s.effects).toEqual(['v1']);
  await s.assertConsistent();
});

it('guards against a blocked chat: a waiting approval holds up neither it nor the sub-agent', async () => {
  const s = await scenario().withProject('api').start();
  s.model(script({ calls: [deploy('v1')] }, 'Chatting.', 'Port 4000.', 'Shipped.'));
  await s.say('/ask api ship it');

  expect(await s.say('hi')).toEqual(['Chatting.']);
  expect(await s.say('/ask api which port?')).toEqual(['Port 4000.']);
  expect(await s.tap('Approve')).toEqual(['Shipped.']);
  expect(s.gemini.requests.at(-1).historyText).toMatch(/call to deploy.*"done":"v1".*ship it/s);
  await s.assertConsistent();
});

it('guards against a stale yes: an approval expires after a day, even while Jeeves is down', async () => {
  const s = await scenario().start();
  s.model(completes(report, deploy('v1')));
  await s.say('deploy');
  await s.shutDown();
  s.clock.jump(DAY);
  s.owner.tap('Approve');

  await s.restart();

  expect(s.effects).toEqual([]);
  expect(s.owner.texts).toContainEqual(expect.stringContaining('APPROVAL_EXPIRED'));
  await s.assertConsistent();
});

it("guards against a guest approving: their request goes to the owner's chat", async () => {
  const s = await scenario().start();
  s.model(completes('Deployed.', deploy('v1')));

  expect(await s.say('deploy', s.guest)).toEqual([expect.stringContaining('asked the owner')]);
  expect(await s.say('/approve 1-1', s.guest)).toEqual(['Only the owner can do that.']);
  expect(s.effects).toEqual([]);

  await s.tap('Approve');
  expect(s.guest.texts.at(-1)).toBe('Deployed.');
  await s.assertConsistent();
});

it('guards against the wrong thumb: in a group, only a tap by the owner counts', async () => {
  const s = await scenario().start();
  const [owner, guest, stranger] = [{}, { user: GUEST_ID }, { user: 6666 }].map((seat) =>
    s.telegram.person({ group: -50, ...seat }),
  );
  s.model(completes('Deployed.', deploy('v1')));
  await s.say('@jeeves_test_bot deploy', guest);

  await s.tap('Approve', guest);
  await s.tap('Approve', stranger);
  expect(s.effects).toEqual([]);

  await s.tap('Approve', owner);
  expect(s.effects).toEqual(['v1']);
  await s.assertConsistent();
});

it('guards against a ghost of the old conversation: /reset withdraws what waits', async () => {
  const s = await scenario().start();
  s.model(script({ calls: [deploy('v1')] }));
  await s.say('deploy');
  const card = structuredClone(s.owner.replies[0]);

  await s.say('/reset');
  s.owner.tap('Approve', card);
  await s.say('hi');

  expect(s.effects).toEqual([]);
  expect(s.owner.texts[0]).toContain('Withdrawn');
  expect(s.gemini.requests.at(-1).historyText).toBe('hi');
  await s.assertConsistent();
});
