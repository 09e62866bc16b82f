import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Exports from '../../../habitat/index.ts';
import { PACKAGE_ROOT } from '../../../habitat/internal.ts';
import { expectEach, expectShape, expectText } from '../expect.ts';
import { createShop, SHOP } from '../fixture.ts';
import { requireSandbox } from '../machine.ts';
import { readManifest } from '../manifest.ts';
import { Model } from '../model.ts';
import type { Suite } from '../suite.ts';

type Library = typeof Exports;

/** The built library, found by the package's name as another program finds it. */
export function importLibrary(): Promise<Library> {
  const entry = createRequire(join(PACKAGE_ROOT, 'package.json')).resolve(readManifest().name);
  return import(pathToFileURL(entry).href);
}

export async function run(suite: Suite): Promise<void> {
  const exported = await importLibrary();
  const use = <Name extends keyof Library>(name: Name): Library[Name] => {
    suite.cover('export', name);
    return exported[name];
  };

  const { folder } = suite.plan;
  const shop = createShop(folder);
  const model = await Model.start(suite);
  const options = { workDir: join(folder, 'work'), env: { ...suite.env, ...model.env } };

  let habitat = await exported.Habitat.create(options);
  suite.onEnd(() => habitat.close());
  const reopen = async (): Promise<void> => {
    await habitat.close();
    habitat = await use('Habitat').create(options);
  };

  await suite.check('a Habitat keeps its projects, and its tools work', async () => {
    await habitat.addAgent(shop.entry);
    await reopen();

    expectShape(habitat.getAgents(), [{ id: SHOP.id, projectPath: shop.path }]);
    expectShape(await habitat.getTools().agent_logs?.execute({ agentId: SHOP.id, tail: 1 }), {
      logs: [{ lines: [SHOP.lastLogLine] }],
    });
  });

  await suite.check('standardToolSets names the groups of tools', () => {
    const names = use('standardToolSets').map(({ name }) => name);
    const wanted = ['agent-runner', 'agent-management', 'file-operations', 'session-management'];
    expectEach('Missing', wanted, (name) => names.includes(name));
  });

  await suite.check("buildAgentStimulus holds the project's notes and commands", async () => {
    const stimulus = await use('buildAgentStimulus')(shop.entry, habitat);
    expectText(stimulus.getPrompt(), SHOP.convention, 'node test.js');
  });

  await suite.check('a HabitatAgent answers, and remembers in a new Habitat', async () => {
    model.play('Noted.', 'On Friday.');
    const agent = await habitat.getOrCreateHabitatAgent(SHOP.id);
    expectShape({ isAgent: agent instanceof use('HabitatAgent') }, { isAgent: true });
    expectShape(await agent.ask('Stock arrives on Friday.'), 'Noted.');

    await reopen();
    expectShape(await (await habitat.getOrCreateHabitatAgent(SHOP.id)).ask('When?'), 'On Friday.');
    expectText(model.lastRequest.historyText, 'Stock arrives on Friday.');
  });

  await suite.check("createAgentRunnerTools works on a program's own registry", async () => {
    const tools = use('createAgentRunnerTools')({
      getWorkDir: () => folder,
      getAgent: (id) => (id === SHOP.id ? shop.entry : undefined),
      addAgent: async () => {},
      getOrCreateHabitatAgent: async () => ({ ask: async (message) => `You said ${message}` }),
    });

    expectShape(await tools.agent_status?.execute({ agentId: SHOP.id }), {
      statusFile: { content: new RegExp(SHOP.status) },
    });
    expectShape(await tools.agent_ask?.execute({ agentId: SHOP.id, message: 'tea' }), {
      response: 'You said tea',
    });
    expectShape(await tools.agent_logs?.execute({ agentId: 'other' }), {
      error: 'AGENT_NOT_FOUND',
    });
  });

  await suite.check('a BridgeAgent serves the project to a HabitatBridgeClient', async () => {
    await requireSandbox(suite, { export: ['BridgeAgent', 'HabitatBridgeClient'] });
    const bridge = await habitat.startBridge(SHOP.id);
    suite.onEnd(() => bridge.stop());
    expectShape({ isAgent: bridge instanceof use('BridgeAgent') }, { isAgent: true });

    const client = new (use('HabitatBridgeClient'))({ port: bridge.port, token: bridge.token });
    await client.connect();
    expectShape(await client.readFile(SHOP.sourceFile), SHOP.buggySource);
    await client.writeFile(SHOP.sourceFile, SHOP.fixedSource);
    expectShape(await client.execute('node test.js'), { exitCode: 0, stdout: '1 test passed\n' });
    await client.disconnect();
  });
}
