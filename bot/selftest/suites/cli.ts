import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { coverSlashCommand, Installation } from '../driver/installation.ts';
import { expectNoText, expectShape, expectText } from '../expect.ts';
import { createShop, GREETING_SKILL, SHOP, SHOUT_TOOL, type Shop } from '../fixture.ts';
import { Model } from '../model.ts';
import { callTool } from '../stand-ins/gemini.ts';
import type { Suite } from '../suite.ts';
import { checkUpkeep } from './cli/upkeep.ts';

export async function run(suite: Suite): Promise<void> {
  const shop = createShop(suite.folder);
  await checkFirstRun(suite);
  await checkProjects(suite, shop);
  await checkTalking(suite, shop);
  await checkUpkeep(suite, shop);
}

async function checkFirstRun(suite: Suite): Promise<void> {
  const jeeves = new Installation(suite);

  await suite.check('onboarding writes private starting files, and keeps an edit', async () => {
    await jeeves.run(['onboard', '--yes']);
    expectShape(JSON.parse(jeeves.read('config.json')), { agents: [] });
    expectText(jeeves.read('STIMULUS.md'), 'Jeeves');
    expectShape({ mode: statSync(jeeves.workDir).mode & 0o777 }, { mode: 0o700 });

    const edited = { 'STIMULUS.md': 'Call me Ada.', 'config.json': '{ /* mine */ }' };
    const { workDir } = jeeves;
    jeeves.write(edited);
    rmSync(join(workDir, 'AGENT.md'));
    const said = await jeeves.run(['onboard', '--yes']);
    expectShape(said, `Wrote ${workDir}/AGENT.md\n${workDir} is ready.\n`);

    jeeves.write({ 'AGENT.md': 'Be brief.' });
    await jeeves.run(['onboard', '--yes']);
    expectShape(jeeves.read('AGENT.md'), 'Be brief.');
    for (const [path, text] of Object.entries(edited)) expectShape(jeeves.read(path), text);
  });

  await suite.check('with no key, commands work and free text says how to add one', async () => {
    expectText(await jeeves.ask('/help'), '/status', '/logs');
    const { stdout, stderr } = await jeeves.try(['ask', 'Hello']);
    expectText(stdout + stderr, 'GOOGLE_GENERATIVE_AI_API_KEY');
  });

  await suite.check('the habitat bin and --work-dir keep to their own folders', async () => {
    const habitat = new Installation(suite, { bin: 'habitat' });
    await habitat.run(['onboard', '--yes']);
    await habitat.run(['onboard', '--yes', '--work-dir', 'elsewhere']);

    const has = (name: string): boolean => existsSync(join(habitat.home, name, 'config.json'));
    expectShape(['habitats', 'elsewhere', '.jeeves'].filter(has), ['habitats', 'elsewhere']);
  });

  await suite.check('a broken config is explained by its line, and left as it is', async () => {
    const broken = '{\n"agents": []\n"name": "x"\n}';
    jeeves.write({ 'config.json': broken });

    expectShape(await jeeves.try(['agent', 'list']), {
      exitCode: 1,
      stderr: /^jeeves: .*config\.json, line 3: comma expected.*\n$/,
    });
    expectShape(jeeves.read('config.json'), broken);
  });

  await suite.check('a mistyped command gets a suggestion and exit code 2', async () => {
    expectShape(await jeeves.try(['docter']), { exitCode: 2, stderr: /Did you mean doctor\?/ });
  });
}

async function checkProjects(suite: Suite, shop: Shop): Promise<void> {
  const files = { ...GREETING_SKILL, ...SHOUT_TOOL };
  const jeeves = new Installation(suite, { files });

  await suite.check('projects are added, cloned, listed and removed', async () => {
    await jeeves.run(['agent', 'add', shop.path]);
    await jeeves.run(['agent', 'clone', shop.remote, 'Copy']);
    expectShape(await jeeves.json(['agent', 'list', '--json']), [
      { id: SHOP.id, projectPath: shop.path },
      { id: 'copy' },
    ]);

    await jeeves.run(['agent', 'remove', SHOP.id]);
    expectShape(await jeeves.json(['agent', 'list', '--json']), [{ id: 'copy' }]);
    expectShape(readFileSync(join(shop.path, SHOP.sourceFile), 'utf8'), SHOP.buggySource);
  });

  await suite.check('a secret is saved privately, listed by name and removed', async () => {
    await jeeves.run(['secrets', 'set', 'PAYMENT_KEY'], { input: 'payment-key-5520\n' });
    expectShape(JSON.parse(jeeves.read('secrets.json')), { PAYMENT_KEY: 'payment-key-5520' });
    expectShape(
      { mode: statSync(join(jeeves.workDir, 'secrets.json')).mode & 0o777 },
      { mode: 0o600 },
    );
    expectShape(await jeeves.run(['secrets', 'list']), 'PAYMENT_KEY\n');

    await jeeves.run(['secrets', 'remove', 'PAYMENT_KEY']);
    expectNoText(jeeves.read('secrets.json'), 'payment-key');
  });

  await suite.check('verify-skills names a broken skill, which stops nothing else', async () => {
    expectText(await jeeves.run(['verify-skills']), /ok +skill +greeting/, 'shout');

    jeeves.write({ 'skills/torn/SKILL.md': 'No front matter.' });
    jeeves.write({ 'tools/broken/TOOL.md': '---\ndescription: Has no handler\n---' });
    const { exitCode, stdout } = await jeeves.try(['verify-skills']);
    expectShape(exitCode, 1);
    expectText(stdout, /FAIL.*torn/, /FAIL +tool +broken/);
    expectText(await jeeves.run(['tools']), 'shout', 'agent_logs');
  });
}

async function checkTalking(suite: Suite, shop: Shop): Promise<void> {
  const model = await Model.start(suite);
  const jeeves = new Installation(suite, { config: { agents: [shop.entry] }, env: model.env });

  await suite.check('ask prints the answer alone, and a named session remembers', async () => {
    model.play({ text: 'One moment.', ...callTool('current_time') }, 'Noted.', 'Lapsang.', 'Tea?');
    const piped = await jeeves.try(['ask', '--session', 'tea', '-'], { input: 'I drink Lapsang.' });
    expectShape(piped, { exitCode: 0, stdout: 'Noted.\n', stderr: '' });

    expectShape(await jeeves.ask('What', 'do I drink?', '--session', 'tea'), 'Lapsang.\n');
    expectText(model.lastRequest.historyText, 'I drink Lapsang.', 'What do I drink?');
    await jeeves.ask('What do I drink?');
    expectNoText(model.lastRequest.historyText, 'Lapsang');
  });

  await suite.check(
    'the terminal chat takes commands and free text, and /exit ends it',
    async () => {
      model.play('Very good, madam.');
      const chat = jeeves.start(['chat']);
      chat.write(`/logs ${SHOP.id} 1\nThank you\n`);
      await chat.waitFor(/Very good, madam\./);
      chat.write('/exit\n');

      expectShape(await chat.exited, { exitCode: 0 });
      expectText(chat.output(), SHOP.lastLogLine);
      coverSlashCommand(suite, '/exit');
    },
  );

  await suite.check('with no bot token, the bare program is the terminal chat', async () => {
    expectText(await jeeves.run([], { input: '/status\n/quit\n' }), SHOP.status);
  });
}
