import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Installation } from '../../driver/installation.ts';
import { expectShape, expectText } from '../../expect.ts';
import { SHOP, type Shop } from '../../fixture.ts';
import type { Suite } from '../../suite.ts';

const agentId = SHOP.id;

export async function checkProjects(suite: Suite, shop: Shop): Promise<void> {
  const jeeves = new Installation(suite, { config: { agents: [shop.entry] } });

  await suite.check("the file tools read, list and search a project's checkout", async () => {
    expectShape(await jeeves.tool('read_file', { agentId, path: SHOP.sourceFile }), {
      content: SHOP.buggySource,
    });

    const { entries } = await jeeves.tool('list_directory', { agentId, path: 'logs' });
    expectShape(entries, [{ name: 'app.log', isDir: false }]);

    const { matches } = await jeeves.tool('ripgrep', { agentId, pattern: 'WHOLE pence' });
    expectShape(matches, [{ file: /CLAUDE\.md$/, line: 3, content: SHOP.convention }]);
  });

  await suite.check('write_file puts exactly its content on the disk', async () => {
    await jeeves.tool('write_file', { path: 'notes/tea.md', content: 'Earl Grey, café size\n' });
    expectShape(jeeves.read('notes/tea.md'), 'Earl Grey, café size\n');
  });

  await suite.check(
    'agent_status and agent_git know the status file and the last commit',
    async () => {
      const status = await jeeves.tool('agent_status', { agentId });
      expectShape(status, { recentLogs: [{ file: SHOP.logFile }] });
      expectText(JSON.stringify(status), SHOP.status, SHOP.lastCommit, `"${SHOP.branch}"`);

      const shown = await jeeves.tool('agent_git', { agentId, action: 'show' });
      expectText(JSON.stringify(shown), shop.head.slice(0, 7), `+${SHOP.buggySource.trim()}`);
    },
  );

  await suite.check('agent_logs gives the last lines, and filters before it cuts', async () => {
    expectShape(await jeeves.tool('agent_logs', { agentId, tail: 1 }), {
      logs: [{ file: SHOP.logFile, lines: [SHOP.lastLogLine] }],
    });
    expectShape(await jeeves.tool('agent_logs', { agentId, tail: 1, filter: 'ERROR' }), {
      logs: [{ lines: [SHOP.lastErrorLine] }],
    });
  });

  await suite.check('agent_digest counts the repeats of an error as one pattern', async () => {
    expectShape(await jeeves.tool('agent_digest', { agentId }), {
      groups: [{ level: 'error', count: SHOP.errorCount, template: new RegExp(SHOP.error) }],
    });
  });

  await suite.check('agent_clone brings a real checkout, and registers it', async () => {
    const { agent } = await jeeves.tool<{ agent: Shop['entry'] }>('agent_clone', {
      gitUrl: shop.remote,
      name: 'Second Shop',
    });
    expectShape(agent, { id: 'second-shop' });
    expectShape(readFileSync(join(agent.projectPath, SHOP.sourceFile), 'utf8'), SHOP.buggySource);
  });

  await suite.check('a project is added, changed and removed in config.json', async () => {
    await jeeves.tool('agents_add', { id: 'till', name: 'Till', projectPath: shop.path });
    await jeeves.tool('agents_update', { agentId: 'till', name: 'Front Till' });
    expectText(JSON.stringify(await jeeves.tool('agents_list')), '"Front Till"', `"${agentId}"`);

    await jeeves.tool('agents_remove', { agentId: 'till' });
    const { stdout, exitCode } = await jeeves.try(['tool', 'agent_status', '{"agentId":"till"}']);
    expectShape({ exitCode, ...JSON.parse(stdout) }, { exitCode: 1, error: 'AGENT_NOT_FOUND' });
  });

  await suite.check('current_time agrees with the clock', async () => {
    const before = Date.now();
    const { iso, timezone } = await jeeves.tool<Record<string, string>>('current_time', {
      timezone: 'Asia/Tokyo',
    });
    const told = Date.parse(iso ?? '');
    expectShape(
      { timezone, isNow: before <= told && told <= Date.now() },
      { timezone: 'Asia/Tokyo', isNow: true },
    );
  });
}
