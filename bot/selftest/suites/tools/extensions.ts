import { Installation } from '../../driver/installation.ts';
import { expectNoText, expectShape, expectText } from '../../expect.ts';
import { GREETING_SKILL, SHOUT_TOOL } from '../../fixture.ts';
import { Model } from '../../model.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import type { Suite } from '../../suite.ts';

/** The least that an MCP server over stdio has to answer. */
const MCP_SERVER = `
  const tool = { name: 'add', description: 'Adds', inputSchema: { type: 'object' } };
  const answers = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'sums', version: '1' },
    }),
    'tools/list': () => ({ tools: [tool] }),
    'tools/call': ({ arguments: { a, b } }) => ({ content: [{ type: 'text', text: 'sum ' + (a + b) }] }),
  };
  require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const error = { code: -32601, message: 'No such method' };
    const reply = answers[method] ? { result: answers[method](params) } : { error };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
  });
`;

export async function checkExtensions(suite: Suite): Promise<void> {
  const model = await Model.start(suite);
  const files = { ...GREETING_SKILL, ...SHOUT_TOOL };
  const jeeves = new Installation(suite, { config: {}, files, env: model.env });

  await suite.check(
    'a skill is named in the prompt, and its body comes only on request',
    async () => {
      model.play(callTool('skill', { skill: 'greeting', arguments: 'Ada' }), 'Done.');
      await jeeves.ask('Greet Ada');

      expectText(model.lastRequest.system, 'Greets a customer');
      expectNoText(model.lastRequest.system, 'good morning');
      expectShape(model.results, [{ instructions: /Wish Ada good morning/ }]);
    },
  );

  await suite.check('a TypeScript tool in a work dir with no node_modules runs', async () => {
    expectShape(await jeeves.tool('shout', { text: 'tea' }), { shouted: 'TEA' });
  });

  await suite.check(
    'what is remembered reaches the next prompt, until it is forgotten',
    async () => {
      const promptHolds = async (): Promise<string> => {
        model.play('Noted.');
        await jeeves.ask('Hello');
        return model.lastRequest.system;
      };

      await jeeves.tool('remember', { text: 'Staging is on port 4000.' });
      expectText(await promptHolds(), 'Staging is on port 4000.');
      await jeeves.tool('forget', { text: 'port 4000' });
      expectNoText(await promptHolds(), 'port 4000');
    },
  );

  await suite.check("an MCP server's tool is listed and called over stdio", async () => {
    const mcpServers = { sums: { command: process.execPath, args: ['-e', MCP_SERVER] } };
    const withServer = new Installation(suite, { config: { mcpServers } });

    const tools = await withServer.json<{ name: string }[]>(['tools', '--json']);
    const { name = 'a tool of sums' } = tools.find((tool) => /sums.*add/.test(tool.name)) ?? {};
    expectText(JSON.stringify(await withServer.tool(name, { a: 19, b: 23 })), 'sum 42');
  });
}
