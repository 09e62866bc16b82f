import { expect, it } from 'vitest';
import { PATH } from '../features/apps/support.ts';
import { scenario } from '../scenarios/framework/scenario.ts';
import { temporaryFolder } from '../support/folders.ts';
import { chatWith, pair, startApps, tellStory } from './apps-story.ts';

it('goes from pairing to everything watched with one tap, and tells what happens to the apps', async () => {
  const home = temporaryFolder();
  const running = await startApps(home);
  const jeeves = await scenario()
    .withEnv({ PATH, JEEVES_APPS_UNDER: home, TELEGRAM_ALLOWED_USERS: '' })
    .start();

  await pair(jeeves);
  await tellStory(jeeves, running);

  expect(jeeves.services.projects.list()).toMatchObject([
    { id: 'api', projectPath: running.api.folder, watch: true },
    { id: 'shop', projectPath: running.shop.folder, watch: true },
  ]);
}, 240_000);

it('offers a new owner the logs of a project in which nothing runs', async () => {
  const jeeves = await scenario()
    .withProject('nightly', { 'logs/run.log': 'done\n' })
    .withEnv({ TELEGRAM_ALLOWED_USERS: '' })
    .start();
  const { hears, pass, taps } = chatWith(jeeves);

  await pass(1000);
  await pair(jeeves);
  await taps('Watch', await hears(/there are logs to watch/, 10_000), /Watching 1 project/);

  expect(jeeves.services.projects.get('nightly')).toMatchObject({
    watch: true,
    logPatterns: [{ pattern: 'logs/*.log' }],
  });
});
