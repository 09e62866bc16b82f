import { appendFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../habitat/core/base/clock.ts';
import { createShop } from '../support/shop.ts';
import { call, completes, errors, scenario } from './framework/index.ts';

const KILL_POINTS = [0, 1, 2, 3];

/** A send whose outcome is unknown is made again, with a mark that says so. */
const isUnmarked = (text: string) => !text.startsWith('↻');

async function startWatching() {
  const s = await scenario()
    .withProject('api', { 'logs/app.log': 'ERROR long ago\n' }, { logPatterns: ['logs/*.log'] })
    .start();
  await s.say('/watch api');
  const path = join(s.workDir, 'repos/api/logs/app.log');
  return {
    s,
    path,
    log: (text: string) => appendFileSync(path, text),
    cards: () => s.owner.texts.slice(1).filter((text) => !text.includes('every morning?')),
  };
}

async function startWithShop() {
  const shop = createShop();
  return {
    shop,
    s: await scenario()
      .withConfig({ agents: [shop.project] })
      .start(),
  };
}

it('guards against a flood: 5,000 repeats of an error are one card, and no model call', async () => {
  const { s, log, cards } = await startWatching();
  for (let burst = 0; burst < 2; burst++) {
    log(Array.from({ length: 2500 }, (_, n) => `ERROR order ${n} was refused\n`).join(''));
    await s.advance(3 * SECOND);
  }
  await s.jump(MINUTE);
  await s.advance(3 * SECOND);

  expect(cards()).toEqual([expect.stringContaining('5,000 times')]);
  expect(s.gemini.requests).toEqual([]);
  await s.assertConsistent();
});

it('guards against a blind spot: an error logged in downtime, and rotated, is told once', async () => {
  const { s, path, log, cards } = await startWatching();
  await s.shutDown();
  log('ERROR the disk is gone\n');
  renameSync(path, path.replace('app.log', 'app.1.log'));
  log('INFO started\n');

  for (let life = 0; life < 2; life++) {
    await s.restart();
    await s.advance(3 * SECOND);
  }
  expect(cards()).toEqual([expect.stringContaining('the disk is gone')]);
  await s.assertConsistent();
});

it('guards against nagging: a muted error stays quiet when it returns, and others do not', async () => {
  const { s, log, cards } = await startWatching();
  log('ERROR the cache is cold\n');
  await s.advance(3 * SECOND);
  await s.tap('Mute');

  await s.jump(3 * DAY);
  log('ERROR the cache is cold\nFATAL out of memory\n');
  await s.advance(3 * SECOND);
  expect(cards()).toEqual([
    expect.stringContaining('cache'),
    expect.stringContaining('out of memory'),
  ]);
  await s.assertConsistent();
});

it.each(KILL_POINTS)(
  'guards against a lost or doubled CI alert: killed after %i writes',
  async (writes) => {
    const { s, shop } = await startWithShop();
    shop.report();
    s.killAfterWrites(writes);
    await s.advance(5 * SECOND);

    await s.restart();
    await s.advance(5 * SECOND);
    expect(s.owner.texts.filter(isUnmarked).length).toBeLessThanOrEqual(1);
    expect(s.owner.texts.at(-1)).toContain('CI blocks shop');
    await s.assertConsistent();
  },
);

it('guards against a false alarm: stale commits, unknown tasks and bad lines never block', async () => {
  const { s, shop } = await startWithShop();
  for (const fields of [{ commit: 'fffffff' }, { task_id: 42 }, { status: '?' }])
    shop.report(fields);
  await s.advance(5 * SECOND);

  expect(s.owner.texts).toEqual([]);
  expect(await s.say('/readiness shop')).toEqual([
    expect.stringContaining('No verdict: not everything could be read'),
  ]);
  await s.assertConsistent();
});

it.each(KILL_POINTS)(
  'guards against a lost or doubled reminder: killed after %i writes',
  async (writes) => {
    const s = await scenario().start();
    s.model(completes('Set.', call('schedule', { when: 'in 2h', remind: 'Tea' })));
    await s.say('remind me of tea in two hours');
    await s.jump(2 * HOUR - SECOND);
    s.killAfterWrites(writes);
    await s.advance(SECOND);

    await s.restart();
    await s.advance(MINUTE);
    expect(s.owner.texts.slice(1).filter(isUnmarked).length).toBeLessThanOrEqual(1);
    expect(s.owner.texts.at(-1)).toMatch(/⏰ Tea$/);
    await s.assertConsistent();
  },
);

it('guards against a silent job: a scheduled run that gets 401 is recorded and told', async () => {
  const s = await scenario().withConfig({ timezone: 'UTC' }).start();
  s.model(completes('Set.', call('schedule', { when: '0 8 * * *', run: 'How are things?' })));
  await s.say('every morning, tell me how things are');
  await s.tap('Approve');

  s.model(errors({ status: 401, message: 'Invalid key' }));
  await s.jump(23 * HOUR);
  expect(s.owner.texts.at(-1)).toContain('Schedule 1 failed');
  expect(await s.say('/schedules')).toEqual([expect.stringContaining('Failed Tue 8 Jan, 08:00')]);

  await s.tap('Remove 1');
  expect(s.owner.texts.at(-1)).toContain('Nothing is scheduled');
  await s.assertConsistent();
});
