import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../../habitat/core/base/clock.ts';
import { commitFiles } from '../../support/git.ts';
import { FIXED_CART, MODEL_FIXES_CART } from '../../support/shop.ts';
import { setUp, upkeepOf } from './support.ts';

it('knows a squashed fix by its files, and says that the error goes on, then that it stopped', async () => {
  const { shop, jeeves } = await setUp({ project: { commands: {}, logPatterns: ['logs/*.log'] } });
  const { clock, services } = jeeves;
  const fault = {
    subject: { project: 'shop' },
    source: 'log-errors',
    key: 'k',
    title: 'TypeError',
  };
  services.incidents.report(fault);

  await jeeves.say('/watch shop');
  jeeves.gemini.script(...MODEL_FIXES_CART);
  await jeeves.say('/fix shop #1');
  expect(await jeeves.ask('/fix shop #1')).toContain('is already on this');
  await jeeves.tap('Push');

  const lookAfter = upkeepOf(jeeves);
  async function after(ms, { failing = false } = {}) {
    const before = jeeves.replies.length;
    clock.jump(ms);
    if (failing) services.incidents.report(fault);
    await lookAfter(AbortSignal.any([]));
    await jeeves.idle();
    return jeeves.replies.slice(before).flatMap(({ card, text }) => (card ? [] : text));
  }

  commitFiles(shop.folder, { 'other.txt': 'Something else' });
  expect(await after(HOUR)).toEqual([]);
  expect(await after(HOUR)).toEqual([]);

  commitFiles(shop.folder, { 'cart.js': FIXED_CART }, 'Squashed');
  expect(await after(MINUTE)).toEqual([]);
  expect(await after(6 * MINUTE, { failing: true })).toEqual([expect.stringContaining('goes on')]);
  expect(await after(HOUR, { failing: true })).toEqual([]);
  expect(await after(31 * MINUTE)).toEqual([expect.stringContaining('has stopped')]);
  expect(await after(HOUR)).toEqual([]);
});
