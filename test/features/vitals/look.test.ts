import { describe, expect, it, vi } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { scopeWithoutJob } from '../../../habitat/core/agent/tool.ts';
import { machineTool } from '../../../habitat/features/vitals/tool.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createJeeves } from '../../support/habitat.ts';
import { IN_ENVIRONMENT, RealApps } from '../apps/support.ts';

async function setUp() {
  const apps = new RealApps(temporaryFolder());
  const shop = await apps.checkout('shop');
  await apps.start(
    shop.folder,
    `node server.js ${shop.port} --key=only-in-arguments >app.log 2>&1`,
  );
  const pid = await shop.pid();
  const origin = `http://127.0.0.1:${shop.port}`;
  const project = {
    id: 'shop',
    projectPath: shop.folder,
    healthUrl: `${origin}/health?key=only-in-the-url`,
    apps: [{ manager: 'process', name: 'node server.js' }],
  };
  const jeeves = await createJeeves({
    config: { agents: [project] },
    env: { JEEVES_APPS_UNDER: apps.home },
    fetch: (url: string, options) => fetch(url.replace(/\?.*/, ''), options),
  });
  return { apps, jeeves, shop, origin, pid };
}

describe('agent_machine', () => {
  it('shows what listens and whether it answers, and then that it is gone', async () => {
    const { apps, jeeves, shop, origin, pid } = await setUp();
    const look = await jeeves.tool('agent_machine', { agentId: 'shop' });
    expect(look).toMatchObject({
      health: `${origin}/health: passes`,
      running: [{ agentId: 'shop', pids: [pid], listensOn: [`127.0.0.1:${shop.port}`] }],
    });
    expect(JSON.stringify(look)).not.toMatch(new RegExp(`only-in-|${IN_ENVIRONMENT}`));

    await apps.kill(pid);
    expect(await jeeves.tool('agent_machine', { agentId: 'shop' })).toMatchObject({
      ownApps: [{ state: expect.not.stringContaining('is running') }],
      health: expect.stringContaining('ECONNREFUSED'),
      running: [],
    });
  });

  it("shows a guest's chat or a group only the projects' apps", async () => {
    const { apps, jeeves } = await setUp();
    const diary = await apps.checkout('diary');
    await apps.start(diary.folder, `node server.js ${diary.port} >app.log 2>&1`);
    await diary.pid();
    const scope = { ...scopeWithoutJob(), job: { sharedChat: 'telegram--77' } };
    const look = (input) =>
      machineTool(jeeves.services, () => ({})).run(input, { nested: scope, signal: scope.signal });

    expect(JSON.stringify(await jeeves.tool('agent_machine', { agentId: 'shop' }))).toContain(
      'diary',
    );
    const shared = await look({ agentId: 'shop' });
    expect(shared).toMatchObject({ running: [{ agentId: 'shop' }] });
    expect(JSON.stringify(shared)).not.toMatch(/diary|\(pid /);
    await expect(look({})).rejects.toThrow('sees only the projects');
  });

  it('needs no approval from a sub-agent, and names the part that it could not see', async () => {
    const { jeeves } = await setUp();
    vi.spyOn(jeeves.services.machines.local.processes, 'vitals').mockRejectedValue(
      new Error('EIO'),
    );
    jeeves.gemini.script(callTool('agent_machine', {}), ({ results }) =>
      JSON.stringify(results[0].result),
    );

    expect(await jeeves.ask('/ask shop Is it up?')).toMatch(/listensOn.*Disks and memory: EIO/s);
    expect(await jeeves.tool('agent_machine', { machine: 'vps' })).toMatchObject({
      message: 'There is no machine "vps". There are: local.',
    });
  });
});
