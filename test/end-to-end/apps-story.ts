// From the card that offers two real apps to the timeline of a bad hour. It is told on this machine
// and over SSH. The apps are real and the clock is not, so no step is timed by the wall.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { MINUTE, SECOND } from '../../habitat/core/base/clock.ts';
import { IN_ENVIRONMENT, RealApps } from '../features/apps/support.ts';
import type { Scenario } from '../scenarios/framework/scenario.ts';

/** Starts `api` as a bare process and `shop` under pm2, in checkouts that Jeeves does not know. */
export async function startApps(home: string) {
  const apps = new RealApps(home);
  const [api, shop] = [await apps.checkout('api'), await apps.checkout('shop')];
  await apps.start(api.folder, `node server.js ${api.port} >>output.txt 2>&1`);
  await apps.pm2(shop.folder, 'start', 'server.js', '--name', 'shop', '--', String(shop.port));
  await Promise.all([api.pid(), shop.pid()]);
  return { apps, api, shop };
}

export async function pair(jeeves: Scenario) {
  const { pairingLink } = await jeeves.bot.ready;
  await jeeves.say(`/start ${new URL(pairingLink).searchParams.get('start')}`);
}

export function chatWith(jeeves: Scenario) {
  const { owner } = jeeves;
  const find = (text: RegExp) => owner.replies.findLast((reply) => text.test(reply.text));

  /** Lets time pass, and each look at the real processes finish within its second. */
  async function pass(ms: number) {
    for (let left = ms; left > 0; left -= SECOND) {
      await jeeves.advance(SECOND);
      await jeeves.services.apps.idle();
      await pause(5);
    }
  }
  /**
   * The message that has to come within this time. An error in a log is given none: its write and
   * its reading take real time, which `pass` does not wait for, so the clock goes on until it comes.
   */
  async function hears(text: RegExp, withinMs = 0) {
    const isTold = async () => (await pass(SECOND), find(text));
    if (!withinMs) await vi.waitUntil(isTold, { timeout: 30_000, interval: 300 }).catch(() => {});
    for (let left = withinMs; left > 0 && !find(text); left -= SECOND) await pass(SECOND);
    const heard = async () => (await jeeves.settle(), find(text));
    await vi.waitUntil(heard, { timeout: 20_000 }).catch(() => {});
    expect(owner.texts.join('\n\n')).toMatch(text);
    return find(text);
  }
  /** Taps a button, waits for its work, and then for its answer. */
  async function taps(label: string, on: ReturnType<typeof find>, answer: RegExp) {
    owner.tap(label, on);
    await jeeves.finishJobs();
    return hears(answer, 5 * SECOND);
  }
  return { pass, hears, taps };
}

/** Begins when the card has been asked for. `meanwhile` runs once all is watched and well. */
export async function tellStory(
  jeeves: Scenario,
  { apps, api, shop }: Awaited<ReturnType<typeof startApps>>,
  meanwhile = async () => {},
) {
  const { pass, hears, taps } = chatWith(jeeves);
  const availability = (id: string) => jeeves.services.incidents.availability(id).state;

  const offer = await hears(/I found 2 running apps/, 10 * SECOND);
  expect(offer.text).toContain(`node server.js (no manager) · port ${api.port} · /health answers`);
  expect(offer.text).toContain(`shop (pm2) · port ${shop.port} · /health answers`);
  expect(offer.text).toMatch(/output\.txt[^]*shop-error\.log/);
  await taps('Watch all', offer, /Watching 2 projects/);
  await pass(10 * SECOND);
  expect([availability('api'), availability('shop')]).toEqual(['up', 'up']);
  await meanwhile();

  await shop.get('/boom');
  await hears(/shop: New error.*\nTypeError: the cart is empty/);

  await apps.kill(await api.pid());
  const death = await hears(/api: The process node server\.js died/, 15 * SECOND);
  expect(death.text).toMatch(
    /Last lines of output\.txt.*:\n(ready to serve|TypeError: the cart is empty)/,
  );
  expect(availability('api')).toBe('down');
  await taps('Restart', death, /Restarted api|restarted api/);
  await api.pid();
  await hears(/api has recovered/, 40 * SECOND);

  await pass(MINUTE);
  await apps.kill(await shop.pid());
  await shop.pid();
  const restart = await hears(/shop: The pm2 app shop restarted, and nobody asked/, 15 * SECOND);
  expect(restart.text).toContain('It ended with signal SIGKILL.');

  await pass(2 * MINUTE);
  writeFileSync(join(shop.folder, 'broken'), '');
  await apps.kill(await shop.pid());
  await apps.pm2Says('exited with code [3]', 3);
  const loop = await hears(/The pm2 app shop (is|was) in a crash loop/, 15 * SECOND);
  expect(loop.text).toMatch(/exit code 3[^]*the database is gone/);
  rmSync(join(shop.folder, 'broken'));
  await taps('Restart', loop, /Restarted shop/);
  await shop.pid();
  await hears(/shop has recovered/, 2 * MINUTE);

  jeeves.owner.send('/timeline');
  await jeeves.finishJobs();
  const timeline = await hears(/nobody asked for it \(signal SIGKILL\) · #\d/, 5 * SECOND);
  for (const entry of [
    /the cart is empty/,
    /server\.js died/,
    /crash loop/,
    /Ran the restart of shop/,
  ]) {
    expect(timeline.text).toMatch(entry);
  }

  const { database, workspace } = jeeves.services;
  const kept = [
    database.all('SELECT * FROM settings'),
    workspace.config.current(),
    jeeves.owner.texts,
  ];
  expect(JSON.stringify(kept)).not.toContain(IN_ENVIRONMENT);
  expect(jeeves.gemini.requests).toEqual([]);
}
