import { expect, it } from 'vitest';
import { MINUTE } from '../../../habitat/core/base/clock.ts';
import { createShop } from '../../support/shop.ts';
import { call, scenario, script, silent } from '../../scenarios/framework/index.ts';

const deploys = (mark: string) => script({ calls: [call('deploy', { mark })] });

it('/stop names a fix that runs, and Cancel ends it', async () => {
  const agents = [{ ...createShop().project, commands: {} }];
  const s = await scenario().withConfig({ bridgeRuntime: 'bubblewrap', agents }).start();
  s.model(silent());
  s.owner.send('/fix shop orders crash');
  await expect.poll(() => s.gemini.requests, { timeout: 100_000 }).toHaveLength(1);

  expect(await s.say('/stop')).toEqual([expect.stringMatching(/Still going on here:\n.*Fix 1/)]);
  await s.tap('Cancel');
  await s.finishJobs();

  expect((await s.say('/tasks'))[0]).toContain('cancelled');
  expect(await s.say('/stop')).toEqual(['Nothing is running here.']);
  await s.assertConsistent();
});

it('/stop names a scheduled prompt that runs, and Cancel ends that run alone', async () => {
  const s = await scenario().start();
  await s.services.agents.callAsOwner('schedule', { when: '*/30 * * * *', run: 'Sum up the day' });
  s.model(script(silent()));
  await s.jump(30 * MINUTE);

  expect(await s.say('/stop')).toEqual([expect.stringContaining('Schedule 1, “Sum up the day”')]);
  expect(await s.tap('Cancel')).toEqual([expect.stringContaining('Cancelled: Schedule 1')]);

  await s.jump(30 * MINUTE);
  expect(s.owner.texts.at(-1)).toContain('Very good.');
  await s.assertConsistent();
});

it('/stop ends the turn and names each waiting approval, whose Cancel withdraws only that one', async () => {
  const s = await scenario().start();
  for (const mark of ['a', 'b']) {
    s.model(deploys(mark));
    await s.say(`Deploy ${mark}`);
  }
  s.model(script(silent()));
  await s.say('Think');

  expect(await s.say('/stop')).toEqual([
    'Stopped.',
    expect.stringMatching(/A\. Waiting for approval: Deploy a\nB\. Waiting for approval: Deploy b/),
  ]);
  await s.tap('Cancel B');
  expect(await s.tap('Cancel B')).toEqual([expect.stringContaining('That is over')]);
  await s.tap('Approve');

  expect(s.effects).toEqual(['a']);
  await s.assertConsistent();
});

it("nobody sees or cancels another chat's work through /stop", async () => {
  const s = await scenario().start();
  s.model(deploys('a'));
  await s.say('Deploy a');

  expect(await s.say('/stop', s.guest)).toEqual(['Nothing is running here.']);
  await s.say('/cancel_job 1', s.guest);
  await s.tap('Approve');

  expect(s.effects).toEqual(['a']);
});
