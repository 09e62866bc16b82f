// From an error to a fix that is live, and from a fix that kills the app to its rollback. It is told on
// this machine and over SSH. The app, pm2, the sandbox and the remote are real, and the clock is not.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { MINUTE, SECOND } from '../../habitat/core/base/clock.ts';
import { RealApps } from '../features/apps/support.ts';
import type { Scenario } from '../scenarios/framework/scenario.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { git } from '../support/git.ts';
import { BROKEN_CART, FIXED_CART, writeFile } from '../support/shop.ts';
import { chatWith } from './apps-story.ts';

const SERVER = `const { total } = require('./cart.js');
require('node:http')
  .createServer(({ url }, response) => {
    console.log('GET ' + url);
    try {
      response.end(String(url === '/order' ? total({ items: [{ price: 5 }] }) : process.pid));
    } catch (error) {
      console.error(error.stack);
      response.writeHead(500).end('sorry');
    }
  })
  .listen(process.argv[2], '127.0.0.1');
`;

const testOf = (
  name: string,
  order: string,
  total: number,
) => `require('node:test')('${name}', () =>
  require('node:assert').equal(require('../cart.js').total(${order}), ${total}));\n`;

/** Starts `shop` under pm2, in a checkout with a remote and an uncommitted note of the owner's. */
export async function startShop(home: string) {
  const apps = new RealApps(home);
  const shop = await apps.checkout('shop', {
    'server.js': SERVER,
    'cart.js': BROKEN_CART,
    'test/coupon.test.js': testOf('takes a coupon', '{ items: [], coupon: { amount: 2 } }', -2),
    'NOTES.md': 'Notes\n',
  });
  const remote = temporaryFolder();
  git(remote, 'init', '--quiet', '--bare', '--initial-branch', 'main');
  git(shop.folder, 'remote', 'add', 'origin', remote);
  git(shop.folder, 'push', '--quiet', '--set-upstream', 'origin', 'main');
  writeFiles(shop.folder, { 'NOTES.md': 'Half a thought\n' });

  await apps.pm2(shop.folder, 'start', 'server.js', '--name', 'shop', '--', String(shop.port));
  await shop.pid();
  return { apps, shop, remote };
}

/** Begins when the card that offers the app has been asked for. */
export async function tellShipStory(
  jeeves: Scenario,
  { apps, shop, remote }: Awaited<ReturnType<typeof startShop>>,
) {
  const { pass, hears, taps } = chatWith(jeeves);
  const { gemini, owner } = jeeves;
  const head = () => git(shop.folder, 'rev-parse', 'HEAD');
  const published = () => git(remote, 'rev-parse', 'main');
  const say = async (text: string, answer: RegExp) => {
    owner.send(text);
    await jeeves.finishJobs();
    return hears(answer, 5 * SECOND);
  };

  await taps('Watch', await hears(/I found 1 running app/, 10 * SECOND), /Watching 1 project/);
  // The judge runs the tests many times, and npm would take longer to start than they do to run.
  jeeves.services.projects.update('shop', { soak: '20s', commands: { test: 'node --test' } });
  await pass(10 * SECOND);
  await expect.poll(() => jeeves.services.incidents.availability('shop').state).toBe('up');
  for (let order = 0; order < 20; order++) expect(await shop.get('/order')).toBe('sorry');
  const alert = await hears(/shop: New error.*\nTypeError: .*amount/);

  // Three taps: Fix, Ship, Ship now.
  gemini.script(
    writeFile('cart.js', FIXED_CART),
    writeFile('test/plain.test.js', testOf('needs no coupon', '{ items: [{ price: 5 }] }', 5)),
    'Allow an order without a coupon',
  );
  const fix = await taps('Fix', alert, /Fix 1 for shop: proven/);
  const [first, requests] = [head(), gemini.requests.length];
  const offer = await taps('Ship', fix, /Fix 1 for shop is ready to ship/);
  expect(offer.text).toMatch(/proven[^]*NOTES\.md[^]*pm2 restart/);
  expect(head()).toBe(first);
  await taps('Ship now', offer, /Fix 1 for shop is live, and being watched/);
  await shop.pid();

  await pass(5 * SECOND);
  expect([await shop.get('/order'), published()]).toEqual(['5', first]);
  await pass(17 * SECOND);
  await jeeves.finishJobs();
  const verdict = await hears(/Fix 1 for shop is live, and stays/, 10 * SECOND);
  expect(verdict.text).toMatch(/app is up[^]*has stopped\. 20 times[^]*Pushed[^]*#1 is resolved/);
  expect([published(), gemini.requests.length]).toEqual([head(), requests]);
  expect(owner.texts.join('\n')).not.toMatch(/· #2|after the deploy/);

  // The tests never load the server, so they pass. The owner commits there before the fix is shipped.
  gemini.script(
    writeFile('cart.js', FIXED_CART.replace('item.price', 'item.price * (item.count ?? 1)')),
    writeFile('test/count.test.js', testOf('counts', '{ items: [{ price: 5, count: 2 }] }', 10)),
    writeFile('server.js', `require('./prices.json');\n${SERVER}`),
    'Count the items',
  );
  const fatal = await say('/fix shop the total ignores the count', /Fix 2 for shop: proven/);
  const shipped = head();
  writeFiles(shop.folder, { 'hours.txt': 'Nine to five\n' });
  git(shop.folder, 'add', 'hours.txt');
  git(shop.folder, 'commit', '--quiet', '--message', 'Note the opening hours');
  const own = head();

  const carried = await taps('Ship', fatal, /Fix 2 for shop is ready to ship/);
  expect(carried.text).toMatch(/proven[^]*judged again/);
  const tappedAt = jeeves.clock.now();
  await taps('Ship now', carried, /Fix 2 for shop is live, and being watched/);
  expect(git(shop.folder, 'rev-parse', 'HEAD~1')).toBe(own);
  await apps.pm2Says('exited with code [1]', 4);

  await hears(/shop is (going|rolled) back/, 30 * SECOND);
  await jeeves.finishJobs();
  await shop.pid();
  const back = await hears(/shop is rolled back/, 20 * SECOND);
  expect(jeeves.clock.now() - tappedAt).toBeLessThan(MINUTE);
  expect(back.text).toMatch(/The app is up again[^]*Fix 2 went wrong[^]*Cannot find module/);
  expect(owner.texts.filter((text) => text.includes('It ended with exit code 1'))).toHaveLength(1);
  expect(back.buttons.flat().map(({ text }) => text)).toContain('Revise the fix');
  expect([await shop.get('/order'), head(), published()]).toEqual(['5', own, shipped]);
  expect(readFileSync(join(shop.folder, 'NOTES.md'), 'utf8')).toBe('Half a thought\n');
}
