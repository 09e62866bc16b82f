// The whole story, through the real Telegram adapter. The app, its bug, its log, the sandboxes and
// the remote are real. Only Telegram and the model's replies are scripted.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { GeminiStandIn } from '../../bot/selftest/stand-ins/gemini.ts';
import { OWNER_ID, TelegramStandIn } from '../../bot/selftest/stand-ins/telegram.ts';
import { startTelegram } from '../../bot/telegram/bot.ts';
import { MINUTE, SECOND } from '../../habitat/core/base/clock.ts';
import { openServices } from '../../habitat/habitat.ts';
import { Tasks } from '../../habitat/features/fixes/tasks.ts';
import { prepareWorkDir } from '../../habitat/core/workspace/work-dir.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { temporaryFolder } from '../support/folders.ts';
import { git, GIT_ENV } from '../support/git.ts';
import { createShop, MODEL_FIXES_CART } from '../support/shop.ts';

async function startBot(project) {
  const clock = new FakeClock(new Date().toISOString());
  const telegram = new TelegramStandIn({ clock });
  const gemini = new GeminiStandIn();
  const config = { bridgeRuntime: 'bubblewrap', agents: [project] };
  const home = temporaryFolder({ '.jeeves/config.json': JSON.stringify(config) });

  const services = openServices({
    workDir: join(home, '.jeeves'),
    clock,
    fetch: (url, init) =>
      (`${url as string}`.includes('gemini.invalid') ? gemini : telegram).fetch(url, init),
    env: {
      ...GIT_ENV,
      HOME: home,
      GOOGLE_GENERATIVE_AI_API_KEY: gemini.key,
      GOOGLE_GENERATIVE_AI_BASE_URL: 'http://gemini.invalid/v1beta',
      TELEGRAM_API_ROOT: 'http://telegram.invalid',
      TELEGRAM_BOT_TOKEN: telegram.token,
      TELEGRAM_ALLOWED_USERS: String(OWNER_ID),
    },
  });
  prepareWorkDir(services.workspace);
  const bot = startTelegram(services, {});
  onTestFinished(() => bot.stop(0).then(services.close));
  await bot.ready;
  services.startBackground();

  /** Lets time pass until something holds. The clock stands still while work is under way. */
  const until = (holds, stepMs = SECOND) =>
    expect
      .poll(
        async () => {
          await services.conversations.idle();
          await clock.advance(stepMs);
          return holds() ? 'done' : telegram.person().screen();
        },
        { timeout: 90_000 },
      )
      .toBe('done');

  return { services, telegram, gemini, until };
}

it('takes an error from the log to a fix that is proved, pushed, passed by CI and live', async () => {
  const shop = createShop();
  const runApp = () => execFileSync(process.execPath, ['app.js'], { cwd: shop.folder });
  const { services, telegram, gemini, until } = await startBot({
    ...shop.project,
    logPatterns: ['logs/*.log'],
  });
  const owner = telegram.person();
  const said = (text) => owner.replies.filter((message) => message.text.includes(text));
  const hear = (text, stepMs?) => until(() => said(text).length > 0, stepMs);

  owner.send('/watch shop');
  await until(() => owner.replies.length > 0);

  // The app fails twenty times. One card arrives, and no model was asked.
  runApp();
  await hear('TypeError');
  expect(said('TypeError')).toHaveLength(1);
  expect(gemini.requests).toEqual([]);

  // Fix is tapped, and the tests go from red to green.
  gemini.script(...MODEL_FIXES_CART);
  owner.tap('Fix');
  await hear('shop: proven');
  const [card] = said('shop: proven');
  expect(card.text).toContain('Before: ❌ exit 1\nAfter: ✅ exit 0');
  expect(gemini.requests[0].userText).toMatch(/Incident #1.*cart\.js:2/s);

  owner.tap('Diff');
  await hear('coupon?.amount');

  // Push lands that commit on a new branch.
  owner.tap('Push');
  await until(() => card.text.includes('It is on the branch'));
  const commit = shop.branches()['jeeves/fix-1'];
  expect(card.text).toContain(`Commit ${commit.slice(0, 7)}`);
  expect(shop.branches().main).toBe(shop.head());

  // A CI failure blocks it.
  const check = { task_id: 1, branch: 'jeeves/fix-1', commit: commit.slice(0, 7) };
  shop.report({ ...check, next_action: 'The runner had no disk left. Run it again.' });
  await hear('CI blocks fix 1');
  expect(card.text).toMatch(/CI: blocked.*no disk left/s);
  owner.send('/status shop');
  await hear('CI on fix 1: blocked');

  // A later pass clears it.
  shop.report({ ...check, commit, status: 'success' });
  await hear('CI no longer blocks fix 1');
  expect(card.text).toContain('CI: 1 check passed');

  // The owner merges it, the app runs clean, and Jeeves says so.
  git(shop.folder, 'pull', '--quiet', '--ff-only', 'origin', 'jeeves/fix-1');
  await until(() => new Tasks(services).get(1).push.live, 10 * SECOND);
  runApp();
  await hear('is live, and stays', MINUTE);

  expect(said('CI blocks')).toHaveLength(1);
  expect(gemini.requests).toHaveLength(2);
  expect([...telegram.refusals, ...gemini.refusals]).toEqual([]);
});
