// The shop goes live by a real command, which notes each commit that it is run for.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectShape, expectText } from '../expect.ts';
import { commit, createShop, git, SHOP } from '../fixture.ts';
import { requireSandbox } from '../machine.ts';
import { callTool } from '../stand-ins/gemini.ts';
import type { Suite } from '../suite.ts';
import { setScene, type Scene } from './scene.ts';

const FAULT = 'The build has 3 errors';
const DEPLOY = `git rev-parse HEAD >> logs/runs; ! cat no-build 2>/dev/null`;

export async function run(suite: Suite): Promise<void> {
  const shop = createShop(suite.folder);
  const entry = { ...shop.entry, commands: { test: 'node test.js', deploy: DEPLOY } };
  const config = { agents: [entry], bridgeRuntime: 'bubblewrap' };
  const scene = await setScene(suite, shop, { config });
  await scene.bot.start();
  await checkDeploys(scene);
  await checkShipping(scene);
}

async function checkDeploys({ suite, shop, owner, model }: Scene): Promise<void> {
  const head = (): string => git(shop.path, 'rev-parse', 'HEAD');
  const runs = (): string => readFileSync(join(shop.path, 'logs/runs'), 'utf8');
  const clone = join(suite.folder, 'clone');
  git(suite.folder, 'clone', shop.remote, clone);
  const banner = commit(clone, { 'banner.txt': 'Sale\n' }, 'Add a banner');
  git(clone, 'push');

  await suite.check('the model can offer a deploy, and nothing more', async () => {
    model.play(callTool('agent_deploy', { agentId: SHOP.id, action: 'deploy' }), 'Over to you.');
    await owner.say('Put the banner live', 'Over to you.');
    expectText((await owner.tap('Deploy', 'ready to ship')).text, 'Add a banner', DEPLOY);
    expectShape(head(), shop.head);
  });

  await suite.check('Ship now moves the checkout and runs the command, once', async () => {
    await owner.tap('Ship now', 'being watched');
    expectShape({ head: head(), runs: runs() }, { head: banner, runs: `${banner}\n` });
    await owner.say(`/deploy ${SHOP.id}`, 'one runs at a time');
    await owner.tap('Show it', 'being watched');
    await owner.tap('Keep it now', 'is live, and stays');
  });

  await suite.check('/rollback offers the commit before, and a tap goes there', async () => {
    await owner.say(`/rollback ${SHOP.id}`, SHOP.lastCommit);
    await owner.tap('Roll back to', 'is rolled back');
    expectShape(
      { head: head(), runs: runs(), remote: git(shop.remote, 'rev-parse', SHOP.branch) },
      { head: shop.head, runs: `${banner}\n${shop.head}\n`, remote: banner },
    );
  });
}

async function checkShipping({ suite, shop, owner, model }: Scene): Promise<void> {
  const write = (path: string, content: string) => callTool('sandbox_write', { path, content });

  await suite.check('a fix whose deploy fails is rolled back, and revised with why', async () => {
    await requireSandbox(suite, { 'slash command': ['/ship', '/mend'] });
    model.play(write(SHOP.sourceFile, SHOP.fixedSource), write('no-build', FAULT), 'Count them');
    await owner.tap('Ship', 'ready to ship', await owner.say(`/fix ${SHOP.id} total`, ': proven'));
    const card = await owner.tap('Ship now', /is rolled back[^]*Fix 1/);
    expectText(card.text, FAULT);
    expectShape(git(shop.path, 'rev-parse', 'HEAD'), shop.head);

    model.play(callTool('run_bash', { command: 'rm no-build' }), 'Mend the build');
    await owner.tap('Revise the fix', 'Mend the build', card);
    expectText(model.lastRequest.historyText, FAULT);
  });
}
