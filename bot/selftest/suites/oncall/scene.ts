// What the checks of the on-call story share: the shop, its bot, the model and GitHub.
import { Bot } from '../../driver/bot.ts';
import { createShop, git, writeFiles, type Shop } from '../../fixture.ts';
import { Model } from '../../model.ts';
import { GitHubStandIn } from '../../stand-ins/github.ts';
import type { Suite } from '../../suite.ts';

const REPOSITORY = 'example/shop';
const GITHUB_REMOTE = `git@github.com:${REPOSITORY}.git`;

export interface Scene {
  suite: Suite;
  shop: Shop;
  bot: Bot;
  model: Model;
  github: GitHubStandIn;
}

export async function setScene(suite: Suite): Promise<Scene> {
  const shop = createShop(suite.folder);
  const model = await Model.start(suite);

  const github = new GitHubStandIn({ repository: REPOSITORY, branches: () => branchesOf(shop) });
  const server = await github.listen();
  suite.onEnd(() => server.close());
  suite.addStandIn('GitHub', () => github.requests.length);

  const config = {
    agents: [{ ...shop.entry, gitRemote: GITHUB_REMOTE }],
    bridgeRuntime: 'bubblewrap',
  };
  const bot = await Bot.prepare(suite, { config, env: { ...model.env, ...server.env } });

  // The remote is GitHub's by name only. Git goes to the bare repository, and has no SSH to go elsewhere.
  git(shop.path, 'remote', 'set-url', 'origin', GITHUB_REMOTE);
  writeFiles(bot.jeeves.home, {
    '.gitconfig': `[url "${shop.remote}"]\ninsteadOf = ${GITHUB_REMOTE}\n[core]\nsshCommand = false\n`,
  });

  await bot.start();
  return { suite, shop, bot, model, github };
}

function branchesOf({ remote }: Shop): Record<string, string> {
  const lines = git(remote, 'branch', '--format', '%(refname:short) %(objectname)').split('\n');
  return Object.fromEntries(lines.map((line) => line.split(' ')));
}
