import { expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../habitat/core/base/clock.ts';
import { PATH } from '../features/apps/support.ts';
import { processesIn } from '../machines/ssh-support.ts';
import { scenario } from '../scenarios/framework/scenario.ts';
import { startSshd } from '../support/sshd.ts';
import { chatWith, pair, startApps, tellStory } from './apps-story.ts';

it('adds a machine from the phone, watches its apps with one tap, and outlasts a broken link', async () => {
  // As with nvm, only a shell with a prompt finds pm2.
  const files = { '.bashrc': `case $- in *i*) export PATH="${PATH}" ;; esac\n` };
  const sshd = await startSshd({
    files,
    env: { PM2_DISCRETE_MODE: '1', PM2_DISABLE_VERSION_CHECK: '1' },
  });
  const jeeves = await scenario()
    .withEnv({ ...sshd.env, JEEVES_APPS_UNDER: `${sshd.home}/code`, TELEGRAM_ALLOWED_USERS: '' })
    .start();
  const { pass, hears, taps } = chatWith(jeeves);
  const stateOf = (id) => jeeves.services.incidents.availability(id).state;

  await pair(jeeves);
  // Both machines are really one, so the apps start when Jeeves has had its look at its own.
  await pass(10 * SECOND);
  const running = await startApps(sshd.home);

  jeeves.owner.send(`/machine add ${sshd.user}@vps`);
  await jeeves.finishJobs();
  const key = await hears(/has not met/, 5 * SECOND);
  expect(key.text).toContain(sshd.fingerprint());
  await taps('Trust and add', key, /Added vps/);

  await tellStory(jeeves, running, async () => {
    const before = jeeves.owner.replies.length;
    await sshd.cut();
    await running.api.get('/boom');
    await pass(2 * MINUTE);
    expect([stateOf('api'), stateOf('shop')]).toEqual(['unreachable', 'unreachable']);
    expect(jeeves.owner.texts.slice(before)).toEqual([
      expect.stringMatching(/vps cannot be reached/),
    ]);

    sshd.restore();
    await expect
      .poll(() => jeeves.services.machines.find('vps').probe(), { timeout: 60_000 })
      .toBeUndefined();
    await hears(/bridge is back/, 2 * MINUTE);
    await hears(/api: New error.*\nTypeError: the cart is empty/);
    await pass(2 * MINUTE);
    expect([stateOf('api'), stateOf('shop')]).toEqual(['up', 'up']);
  });

  expect(jeeves.services.projects.list()).toMatchObject([
    { id: 'api', machine: 'vps', projectPath: running.api.folder },
    { id: 'shop', machine: 'vps', projectPath: running.shop.folder },
  ]);
  // An app that Jeeves has restarted does not end with the bridge.
  const pid = await running.api.pid();
  await sshd.cut();
  await expect.poll(() => processesIn(sshd.home).length).toBe(running.apps.pids().length);
  expect(await running.api.pid()).toBe(pid);
}, 300_000);
