import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Installation } from '../../driver/installation.ts';
import { expectNoText, expectShape, expectText } from '../../expect.ts';
import { GREETING_SKILL, SHOP, type Shop } from '../../fixture.ts';
import { requireSandbox } from '../../machine.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import { serveOnLoopback } from '../../stand-ins/loopback.ts';
import { once, type Suite } from '../../suite.ts';
import { setScene } from '../scene.ts';

const agentId = SHOP.id;

/** A bridge that the owner starts by name, and that outlives the command. */
export async function checkServedBridge(suite: Suite, shop: Shop): Promise<void> {
  const config = { agents: [shop.entry], bridgeRuntime: 'bubblewrap' };
  const jeeves = new Installation(suite, { config });
  const stopAtEnd = once(async () => suite.onEnd(() => jeeves.try(['agent', 'stop', agentId])));

  await suite.check(
    'agent start serves MCP behind a token, and agent stop frees the port',
    async () => {
      await requireSandbox(suite, {
        'CLI command': ['start', 'status', 'stop'].map((word) => `jeeves agent ${word}`),
      });
      await stopAtEnd();

      const printed = await jeeves.run(['agent', 'start', agentId]);
      const [, url = '', token = ''] =
        /curl -s (\S+) -H "Authorization: Bearer (\S+)"/.exec(printed) ?? [];
      expectText(url, /^http:\/\/(127\.0\.0\.1|localhost):\d+/);
      expectShape((await readOverMcp(url, 'wrong')).status, 401);
      expectText(await (await readOverMcp(url, token)).text(), SHOP.status);
      expectShape(await jeeves.json(['agent', 'status', '--json']), [{ status: 'running' }]);

      await jeeves.run(['agent', 'stop', agentId]);
      expectShape(await readOverMcp(url, token).catch(() => 'refused'), 'refused');
    },
  );

  await suite.check('the terminal chat starts, probes and stops a bridge', async () => {
    const commands = ['/agent-start', '/agent-status', '/agent-stop'];
    await requireSandbox(suite, { 'slash command': commands });
    await stopAtEnd();

    const input = commands.map((name) => `${name} ${agentId}\n`).join('');
    expectText(await jeeves.run(['chat'], { input }), /running at.*running at.*Stopped/s);
    for (const name of commands) suite.cover('slash command', name);
  });

  await suite.check('the bridge tools start, probe, use and stop a bridge', async () => {
    const tools = ['start', 'list', 'monitor', 'ls', 'read', 'exec', 'stop'];
    await requireSandbox(suite, { tool: tools.map((name) => `bridge_${name}`) });
    await stopAtEnd();
    const tool = (name: string, input = {}): Promise<unknown> =>
      jeeves.tool(`bridge_${name}`, { agentId, ...input });

    expectShape(await tool('start'), { status: 'running' });
    expectShape(await tool('list'), { bridges: [{ agentId, status: 'running' }] });
    expectShape(await tool('monitor'), { status: 'healthy' });
    expectText(JSON.stringify(await tool('ls')), SHOP.sourceFile);
    expectShape(await tool('read', { path: SHOP.sourceFile }), { content: SHOP.buggySource });
    expectShape(await tool('exec', { command: 'git rev-parse HEAD' }), {
      stdout: `${shop.head}\n`,
    });
    expectShape(await tool('stop'), { status: 'stopped' });
  });
}

function readOverMcp(url: string, token: string): Promise<Response> {
  const params = { name: 'fs_read', arguments: { path: 'STATUS.md' } };
  return fetch(url, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
  });
}

/** Sandboxes that the bot starts on demand. */
export async function checkSandbox(suite: Suite, shop: Shop): Promise<void> {
  const config = { bridgeRuntime: 'bubblewrap' };
  const { bot, model } = await setScene(suite, shop, { config, files: GREETING_SKILL });
  const start = once(() => bot.start());
  const needing = async (...tool: string[]): Promise<void> => {
    await requireSandbox(suite, { tool });
    await start();
  };

  await suite.check(
    'a sub-agent takes the tests from red to green, in its sandbox alone',
    async () => {
      await needing('run_bash', 'sandbox_read', 'sandbox_edit', 'sandbox_write');
      const test = callTool('run_bash', { command: 'node test.js' });
      const edit = { oldText: 'item.price', newText: 'item.price * item.quantity' };
      model.play(
        test,
        callTool('sandbox_edit', { path: SHOP.sourceFile, ...edit }),
        callTool('sandbox_write', { path: 'NOTES', content: 'Counts the quantity.' }),
        callTool('sandbox_read', { path: SHOP.sourceFile }),
        test,
        'They pass now.',
      );
      await bot.owner.say(`/ask ${agentId} Mend the total.`, 'They pass now.');

      expectShape(model.results, [
        { exitCode: 1 },
        { edited: true },
        { written: true },
        { content: SHOP.fixedSource },
        { exitCode: 0, stdout: '1 test passed\n' },
      ]);
      expectShape(readFileSync(join(shop.path, SHOP.sourceFile), 'utf8'), SHOP.buggySource);
    },
  );

  await suite.check(
    "a sandbox has neither the host's files, nor its keys, nor its network",
    async () => {
      await needing();
      let hits = 0;
      const server = await serveOnLoopback(() => Response.json({ hits: ++hits }));
      suite.onEnd(() => server.close());

      const reach = `node -e "fetch('${server.url}').catch(() => console.log('no network'))"`;
      const command = `cat .env '${shop.path}/.env'; env; ${reach}`;
      model.play(callTool('run_bash', { agentId, command }), 'Nothing to see.');
      await bot.owner.say('Look around.', 'Nothing to see.');

      const seen = JSON.stringify(model.results);
      expectText(seen, 'PATH=', 'no network');
      expectNoText(seen, new RegExp(`${SHOP.secret}|GOOGLE_|TELEGRAM_`));
      expectShape({ hits }, { hits: 0 });
    },
  );

  await suite.check("a skill's script runs in the scratch sandbox", async () => {
    await needing('skill_run');
    const input = { skill: 'greeting', script: 'scripts/greet.sh', args: ['Ada'] };
    model.play(callTool('skill_run', input), 'Greeted.');
    await bot.owner.say('Greet Ada.', 'Greeted.');
    expectShape(model.results, [{ stdout: 'Good morning, Ada\n' }]);
  });

  await suite.check(
    'bridge_diagnose builds what was approved, checks it and saves it',
    async () => {
      await needing('bridge_diagnose');
      const setupCommands = ['echo ready > .provisioned'];
      model.play(
        callTool('bridge_diagnose', { agentId }),
        callTool('provision', { setupCommands, checks: ['grep ready .provisioned'] }),
        'It needs one step.',
        'It is set up.',
      );
      await bot.owner.say('Set up the sandbox.', '.provisioned');
      await bot.owner.tap('Approve', 'It is set up.');
      expectShape(JSON.parse(bot.jeeves.read('config.json')), {
        agents: [{ bridgeProvisioning: { setupCommands } }],
      });
    },
  );
  await bot.stop();
}
