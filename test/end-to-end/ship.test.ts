import { it } from 'vitest';
import { SECOND } from '../../habitat/core/base/clock.ts';
import { PATH } from '../features/apps/support.ts';
import { scenario } from '../scenarios/framework/scenario.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { git } from '../support/git.ts';
import { startSshd } from '../support/sshd.ts';
import { chatWith, pair } from './apps-story.ts';
import { startShop, tellShipStory } from './ship-story.ts';

const start = (env: Record<string, string>) =>
  scenario()
    .withConfig({ bridgeRuntime: 'bubblewrap' })
    .withEnv({ ...env, TELEGRAM_ALLOWED_USERS: '' })
    .start();

it('ships a proven fix to an app under pm2, and takes back one that kills it', async () => {
  const home = temporaryFolder();
  const running = await startShop(home);
  const jeeves = await start({ PATH, JEEVES_APPS_UNDER: home });

  await pair(jeeves);
  await tellShipStory(jeeves, running);
}, 600_000);

it('does the same on a limited machine over SSH', async () => {
  const sshd = await startSshd({ env: { PM2_DISCRETE_MODE: '1', PM2_DISABLE_VERSION_CHECK: '1' } });
  writeFiles(sshd.home, { '.bashrc': `export PATH="${sshd.file('bin')}:${PATH}"\n` });
  sshd.knowHostKey();
  const jeeves = await start({ ...sshd.env, JEEVES_APPS_UNDER: `${sshd.home}/code` });
  const { pass, hears } = chatWith(jeeves);

  await pair(jeeves);
  // Both machines are really one, so the app starts when Jeeves has had its look at its own.
  await pass(10 * SECOND);
  const running = await startShop(sshd.home);
  // Both of them reach the remote over SSH too.
  git(running.shop.folder, 'remote', 'set-url', 'origin', `${sshd.user}@forge:${running.remote}`);
  jeeves.owner.send(`/machine add ${sshd.user}@vps`);
  await jeeves.finishJobs();
  await hears(/Added vps.*only the commands that you named/, 5 * SECOND);

  await tellShipStory(jeeves, running);
}, 600_000);
