import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProcess } from '../../../../habitat/internal.ts';
import { Installation } from '../../driver/installation.ts';
import { expectNoText, expectShape, expectText } from '../../expect.ts';
import { SHOP, type Shop } from '../../fixture.ts';
import { requireProgram } from '../../machine.ts';
import type { Suite } from '../../suite.ts';
import { setScene } from '../scene.ts';

export async function checkUpkeep(suite: Suite, shop: Shop): Promise<void> {
  await checkBesideBot(suite, shop);
  await checkService(suite);

  await suite.check('selftest lists its suites, and refuses one that does not exist', async () => {
    const jeeves = new Installation(suite);
    expectText(await jeeves.run(['selftest', '--list-suites']), /^environment/, /^packaging/m);
    expectShape(await jeeves.try(['selftest', '--suite', 'tool']), {
      exitCode: 1,
      stderr: /"tools"/,
    });
  });
}

async function checkBesideBot(suite: Suite, shop: Shop): Promise<void> {
  const { bot, jeeves, model } = await setScene(suite, shop);
  await bot.start();

  await suite.check('doctor passes a working set-up, and fails a wrong key', async () => {
    const statusOf = async (env = {}): Promise<unknown> => {
      const { stdout } = await jeeves.try(['doctor', '--json'], { env });
      const findings = JSON.parse(stdout) as { check: string; status: string }[];
      return Object.fromEntries(findings.map(({ check, status }) => [check, status]));
    };

    model.play('OK');
    const working = { Config: 'ok', Model: 'ok', 'Bot token': 'ok', Bot: 'ok', Queue: 'ok' };
    expectShape(await statusOf(), { ...working, [`Project ${SHOP.id}`]: 'ok' });
    expectShape(await statusOf({ GOOGLE_GENERATIVE_AI_API_KEY: 'a-wrong-key' }), { Model: 'fail' });
  });

  await suite.check(
    'a backup taken while the bot runs is restored into an empty home',
    async () => {
      model.play('Noted.');
      await bot.owner.say('The safe code is in the blue book.', 'Noted.');
      const archive = (await jeeves.run(['backup'])).trim();

      const restored = new Installation(suite);
      await restored.run(['restore', archive]);
      expectShape(await restored.json(['agent', 'list', '--json']), [{ id: SHOP.id }]);
      expectShape(await restored.tool('session_search', { query: 'blue book' }), { count: 1 });
      expectShape(await restored.try(['restore', archive]), {
        exitCode: 1,
        stderr: /overwrites nothing/,
      });
      expectShape(await jeeves.try(['backup', archive]), { exitCode: 1, stderr: /exists already/ });
    },
  );
  await bot.stop();
}

/** With an empty PATH, the owner's real systemd or launchd is out of reach. So nothing is started. */
async function checkService(suite: Suite): Promise<void> {
  const token = '123456:never-sent-anywhere-0123456789';
  const files = { '.env': `TELEGRAM_BOT_TOKEN=${token}\n` };
  const jeeves = new Installation(suite, { config: {}, files, env: { PATH: suite.folder } });
  const definitions = (): string[] =>
    globSync(['.config/systemd/user/*', 'Library/LaunchAgents/*'], { cwd: jeeves.home }).map(
      (path) => join(jeeves.home, path),
    );

  await suite.check(
    'service install writes its file, and says when it cannot start it',
    async () => {
      expectShape(await jeeves.try(['service', 'install']), {
        exitCode: 1,
        stderr: /not installed/,
      });

      const definition = readFileSync(definitions()[0] ?? 'a service file', 'utf8');
      expectText(definition, 'telegram', jeeves.workDir);
      expectNoText(definition, token);
      expectShape(await jeeves.try(['service', 'status']), { exitCode: 1, stdout: /^Not running/ });
    },
  );

  await suite.check('systemd-analyze finds no fault in the unit', async () => {
    await requireProgram(suite, 'systemd-analyze', 'It comes with systemd, on Linux.');
    const verify = ['verify', definitions()[0] ?? 'a unit'];
    const { exitCode, stderr } = await runProcess('systemd-analyze', verify, { env: suite.env });
    expectShape({ exitCode, stderr }, { exitCode: 0 });
    expectNoText(stderr, /jeeves\S*\.service/);
  });

  await suite.check('service uninstall removes the file, and keeps the data', async () => {
    await jeeves.try(['service', 'uninstall']);
    expectShape(definitions(), []);
    expectShape(await jeeves.try(['service', 'status']), { exitCode: 1, stdout: /^Not installed/ });
    expectText(jeeves.read('.env'), token);
  });
}
