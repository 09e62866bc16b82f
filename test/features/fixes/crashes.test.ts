import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { callTool, GeminiStandIn } from '../../../bot/selftest/stand-ins/gemini.ts';
import { TelegramStandIn } from '../../../bot/selftest/stand-ins/telegram.ts';
import { systemClock } from '../../../habitat/core/base/clock.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { git } from '../../support/git.ts';
import { createProgram } from '../../support/program.ts';
import { createShop, MODEL_FIXES_CART } from '../../support/shop.ts';

/** Makes the remote note each push, and hold it until `decide` gives it an exit code. */
function holdPushes(remote) {
  const folder = temporaryFolder({ pushes: '' });
  const hook = `#!/bin/sh
cd '${folder}' && echo push >> pushes
while [ -e pushes ] && [ ! -s verdict ]; do sleep 0.05; done
code=$(cat verdict); rm verdict; exit $code
`;
  writeFiles(remote, { 'hooks/pre-receive': hook });
  chmodSync(join(remote, 'hooks/pre-receive'), 0o755);

  return {
    count: () => readFileSync(join(folder, 'pushes'), 'utf8').split('\n').length - 1,
    async decide(exitCode) {
      writeFileSync(join(folder, 'verdict'), String(exitCode));
      await expect.poll(() => existsSync(join(folder, 'verdict'))).toBe(false);
    },
  };
}

it('a fix outlives SIGKILL in its work and in its push, and nothing runs twice', async () => {
  const shop = createShop();
  const pushes = holdPushes(shop.remote);
  const telegram = new TelegramStandIn({ clock: systemClock, rateLimits: false });
  const gemini = new GeminiStandIn();
  const model = await gemini.listen();
  onTestFinished(() => model.close().then(() => telegram.close()));

  const program = await createProgram({
    env: { ...model.env, ...(await telegram.listen()) },
    files: {
      '.jeeves/config.json': JSON.stringify({
        bridgeRuntime: 'bubblewrap',
        agents: [shop.project],
      }),
    },
  });
  const owner = telegram.person();
  let bot = program.start(['telegram']);
  const killAndRestart = async (meanwhile = async () => {}) => {
    await bot.stop('SIGKILL');
    await meanwhile();
    bot = program.start(['telegram']);
  };

  // Killed while the model thinks, after a command that must not run again.
  gemini.script(
    callTool('run_bash', { command: 'echo once >> NOTES.md' }),
    { cut: 'stall' },
    ...MODEL_FIXES_CART,
  );
  owner.send('/fix shop orders without a coupon crash');
  await expect.poll(() => gemini.requests.length, { timeout: 60_000 }).toBe(2);
  await killAndRestart();
  expect((await owner.waitFor('shop: proven')).text).toContain('After: ✅ exit 0');

  // Killed during a push that then fails: it is not pushed again until the next tap.
  owner.tap('Push');
  await expect.poll(pushes.count).toBe(1);
  await killAndRestart(() => pushes.decide(1));
  await owner.waitFor('the push did not finish');
  // The card's edit follows that message.
  await expect.poll(() => owner.screen()).toContain('[Push]');
  expect(pushes.count()).toBe(1);

  // Killed during a push that then lands: the remote is asked, and the job is finished.
  owner.tap('Push');
  await expect.poll(pushes.count).toBe(2);
  await killAndRestart(async () => {
    await pushes.decide(0);
    await expect.poll(shop.branches).toHaveProperty(['jeeves/fix-1']);
  });
  await owner.waitFor('It is on the branch');

  expect(pushes.count()).toBe(2);
  expect(git(shop.remote, 'show', 'jeeves/fix-1:NOTES.md')).toBe('once');
  await bot.stop();
});
