// The project tools as a program uses them, with a context of four methods.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createAgentRunnerTools, type AgentRunnerToolsContext } from '../../../habitat/index.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createRepository } from '../../support/git.ts';

const LOGS = {
  'logs/app.log': 'INFO: started\nERROR: something failed\nINFO: retrying\nINFO: done\n',
  'logs/events.jsonl': '{ "event": "sync", "status": "ok" }\n{"event":"sync","status":"error"}\n',
};
const PLAIN = { logPatterns: [{ pattern: 'logs/*.log', format: 'plain' }] };

function setUp(settings = {}, files = LOGS, ask = async (message) => `You asked: ${message}`) {
  const workDir = temporaryFolder();
  const projectPath = temporaryFolder(files);
  const agents = [{ id: 'test-agent', name: 'Test Agent', projectPath, ...settings }];
  const context: AgentRunnerToolsContext = {
    getWorkDir: () => workDir,
    getAgent: (id) => agents.find((agent) => agent.id === id || agent.name === id),
    addAgent: async (agent) => void agents.push(agent),
    getOrCreateHabitatAgent: async () => ({ ask }),
  };

  const tools = createAgentRunnerTools(context);
  const call = (name, input = {}) =>
    tools[name].execute({ agentId: 'test-agent', ...input }, { messages: [], toolCallId: 'test' });
  return { call, agents, workDir, projectPath };
}

it.each(['agent_logs', 'agent_status', 'agent_ask'])(
  '%s reports an unknown agent',
  async (tool) => {
    const result = await setUp().call(tool, { agentId: 'nobody', message: 'hello' });
    expect(result).toMatchObject({ error: 'AGENT_NOT_FOUND' });
  },
);

describe('agent_clone', () => {
  it('rejects an id that is registered', async () => {
    const input = { gitUrl: createRepository({}), name: 'Other', id: 'test-agent' };
    expect(await setUp().call('agent_clone', input)).toMatchObject({ error: 'AGENT_EXISTS' });
  });

  it('derives the id from the name', async () => {
    const { call, agents, workDir } = setUp();
    const gitUrl = createRepository({ 'README.md': 'Hello' });
    const result = await call('agent_clone', { gitUrl, name: 'My Cool Project' });

    const projectPath = join(workDir, 'repos/my-cool-project');
    const agent = {
      id: 'my-cool-project',
      name: 'My Cool Project',
      projectPath,
      gitRemote: gitUrl,
    };
    expect(result).toMatchObject({ cloned: true, agent });
    expect(agents[1]).toEqual(agent);
    expect(existsSync(join(projectPath, 'README.md'))).toBe(true);
  });
});

describe('agent_logs', () => {
  it('says so when no patterns are configured', async () => {
    expect(await setUp().call('agent_logs')).toMatchObject({ error: 'NO_LOG_PATTERNS' });
  });

  it('reads plain logs', async () => {
    const { logs } = await setUp(PLAIN).call('agent_logs', { tail: 50 });
    const lines = LOGS['logs/app.log'].trim().split('\n');
    expect(logs).toMatchObject([{ file: 'logs/app.log', format: 'plain', lines }]);
  });

  it('reads JSONL logs as compact lines', async () => {
    const { call } = setUp({ logPatterns: [{ pattern: 'logs/*.jsonl', format: 'jsonl' }] });
    expect((await call('agent_logs')).logs[0].lines).toEqual([
      '{"event":"sync","status":"ok"}',
      '{"event":"sync","status":"error"}',
    ]);
  });

  it('filters lines', async () => {
    const { logs } = await setUp(PLAIN).call('agent_logs', { filter: 'ERROR' });
    expect(logs[0].lines).toEqual(['ERROR: something failed']);
  });

  it('gives only the last lines', async () => {
    const { logs } = await setUp(PLAIN).call('agent_logs', { tail: 2 });
    expect(logs[0].lines).toEqual(['INFO: retrying', 'INFO: done']);
  });
});

describe('agent_status', () => {
  it('gives the id, name, path and commands, and no section that is not configured', async () => {
    const { call, projectPath } = setUp({ commands: { test: 'npm test' } });
    expect(await call('agent_status')).toEqual({
      id: 'test-agent',
      name: 'Test Agent',
      projectPath,
      commands: { test: 'npm test' },
    });
  });

  it('reads the status file', async () => {
    const { call } = setUp({ statusFile: 'status.md' }, { 'status.md': '# Status\nAll well\n' });
    expect((await call('agent_status')).statusFile).toMatchObject({
      path: 'status.md',
      content: '# Status\nAll well\n',
    });
  });

  it('reports a missing status file without failing', async () => {
    const { statusFile } = await setUp({ statusFile: 'status.md' }).call('agent_status');
    expect(statusFile).toEqual({ path: 'status.md', error: 'File not found' });
  });

  it('lists recent logs with their time and size', async () => {
    expect((await setUp(PLAIN).call('agent_status')).recentLogs).toEqual([
      {
        file: 'logs/app.log',
        mtime: expect.stringMatching(/^\d{4}-.*Z$/),
        size: LOGS['logs/app.log'].length,
      },
    ]);
  });

  const EVERY_LOG = ['logs/2024/01/app.log', 'logs/2024/02/app.log', 'logs/app.log'];
  it.each([
    ['logs/*.log', ['logs/app.log']],
    ['logs/**/*.log', EVERY_LOG],
    ['logs/*.txt', ['logs/debug.txt']],
    ['logs/2024/01/*.log', ['logs/2024/01/app.log']],
    ['**/*.log', EVERY_LOG],
    ['logs/nonexistent/*.log', []],
  ])('matches the pattern %s', async (pattern, expected) => {
    const files = Object.fromEntries([...EVERY_LOG, 'logs/debug.txt'].map((file) => [file, 'x\n']));
    const { call } = setUp({ logPatterns: [{ pattern, format: 'plain' }] }, files);

    const { recentLogs } = await call('agent_status');
    expect(recentLogs.map(({ file }) => file).toSorted()).toEqual(expected);
  });
});

describe('agent_ask', () => {
  it("returns the sub-agent's response, for an id or a name", async () => {
    expect(await setUp().call('agent_ask', { agentId: 'Test Agent', message: 'Well?' })).toEqual({
      agentId: 'test-agent',
      response: 'You asked: Well?',
    });
  });

  it('reports a failure of the sub-agent', async () => {
    const { call } = setUp({}, {}, () => Promise.reject(new Error('The model is down')));
    expect(await call('agent_ask', { message: 'Well?' })).toEqual({
      error: 'AGENT_ASK_FAILED',
      message: 'The model is down',
    });
  });
});
