// Another machine. A script stands in for ssh, and gives a shell in a second home on this one.
import { chmodSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuote, type Environment } from '../../../../habitat/internal.ts';
import { expectShape, expectText } from '../../expect.ts';
import { createShop, SHOP, writeFiles } from '../../fixture.ts';
import { requireBridgeServer } from '../../machine.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import type { Suite } from '../../suite.ts';
import { setScene } from '../scene.ts';

export async function checkMachines(suite: Suite): Promise<void> {
  await suite.check('a machine is added, read, given a command and removed', async () => {
    requireBridgeServer({
      tool: ['machine_exec'],
      'slash command': ['/machine', '/machines'],
      'CLI command': ['add', 'list', 'remove'].map((verb) => `jeeves machine ${verb}`),
    });
    const home = mkdtempSync(join(suite.folder, 'vps'));
    const shop = createShop(home);
    const env = standInForSsh(suite, home);
    const { bot, jeeves, model, owner } = await setScene(suite, shop, {
      config: { agents: [] },
      env,
    });

    expectText(await jeeves.run(['machine', 'add', 'deploy@vps']), 'Added vps');
    expectShape(readdirSync(join(home, '.cache/jeeves')), [/^bridge-/]);
    await jeeves.run(['agent', 'add', shop.path, SHOP.id, '--machine', 'vps']);
    expectShape(await jeeves.json(['machine', 'list', '--json']), [
      { id: 'local' },
      { id: 'vps', mode: 'limited', projects: [SHOP.id] },
    ]);

    await bot.start();
    await owner.say(`/status ${SHOP.id}`, SHOP.lastCommit);
    await owner.say('/machines', 'deploy@vps');
    await owner.tap('Mode of vps', 'is limited');
    await owner.say('/machine mode vps full', 'is now full');

    model.play(callTool('machine_exec', { machine: 'vps', command: 'ls -A .cache' }), 'Seen.');
    await owner.say('Look at its cache.', 'Run once on vps');
    await owner.tap('Approve', 'Seen.');
    expectShape(model.results, [{ stdout: 'jeeves\n' }]);
    suite.cover('tool', 'machine_exec');
    await bot.stop();

    expectShape(await jeeves.try(['machine', 'remove', 'vps']), { exitCode: 1 });
    await jeeves.run(['machine', 'remove', 'vps', '--with-projects']);
    expectShape(await jeeves.json(['agent', 'list', '--json']), []);
  });
}

function standInForSsh(suite: Suite, home: string): Environment {
  const folder = mkdtempSync(join(suite.folder, 'ssh'));
  const uses = join(folder, 'uses');
  const script = `#!/bin/sh
    echo >>${shellQuote(uses)}
    export HOME=${shellQuote(home)} SHELL=/bin/sh
    cd && exec sh\n`;
  writeFiles(folder, { ssh: script, uses: '' });
  chmodSync(join(folder, 'ssh'), 0o755);
  suite.addStandIn('SSH', () => readFileSync(uses).length);
  return { PATH: `${folder}:${suite.env.PATH}` };
}
