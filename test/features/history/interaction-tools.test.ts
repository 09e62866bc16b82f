import { symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { createJeeves } from '../../support/habitat.ts';
import { modelCalls } from '../web/model.ts';

const said = (type, content, more = {}, message = {}) => ({
  type,
  timestamp: '2030-01-07T09:00:00.000Z',
  message: { role: type, content, ...message },
  ...more,
});
const jsonl = (...lines) =>
  lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line))).join('\n');

const answer = (output_tokens) => ({
  id: 'msg_1',
  model: 'test-model',
  usage: {
    input_tokens: 10,
    cache_read_input_tokens: 900,
    cache_creation_input_tokens: 90,
    output_tokens,
  },
});

const CONVERSATION = jsonl(
  { type: 'summary', summary: 'Login work' },
  said('user', 'Caveat: local commands follow.', { isMeta: true }),
  said('user', '<command-name>/clear</command-name>'),
  said('user', 'Fix the login page', { uuid: 'u1' }),
  said('user', 'Fix the login page', { uuid: 'u1' }),
  '{"type":"user","message":',
  said('assistant', [{ type: 'thinking', thinking: 'Hmm.' }], {}, answer(1)),
  said('assistant', [{ type: 'tool_use', id: 't1', name: 'Read', input: {} }], {}, answer(50)),
  said('user', [{ type: 'tool_result', tool_use_id: 't1', content: 'PASSWORD=private' }]),
  said('assistant', [{ type: 'text', text: 'Fixed.' }], { timestamp: '2030-01-07T09:02:00.000Z' }),
);

async function withHistory(files, name = 'my_app.v2') {
  const [claude, projectPath] = [temporaryFolder(), join(temporaryFolder(), name)];
  const folder = join(claude, 'projects', projectPath.replace(/[^a-z0-9]/gi, '-'));
  writeFiles(folder, files);

  const prices = { 'anthropic/test-model': { input: 1000, output: 2000 } };
  const jeeves = await createJeeves({
    config: { agents: [{ id: 'app', projectPath }], prices },
    env: { CLAUDE_CONFIG_DIR: claude },
  });
  const tool = (name, input = {}) =>
    jeeves.tool(`external_interactions_${name}`, { agentId: 'app', ...input });
  return { jeeves, tool, folder, projectPath };
}

describe('the Claude Code tools', () => {
  it('list conversations with no index file, the latest first', async () => {
    const { tool, folder } = await withHistory({
      'aaa.jsonl': CONVERSATION,
      'bbb.jsonl': `\ufeff${jsonl(said('user', 'Add a footer'))}\r\n`,
      'agent-1.jsonl': jsonl(said('user', 'A side task')),
      'empty.jsonl': '',
    });
    utimesSync(join(folder, 'aaa.jsonl'), 1000, 1000);

    expect(await tool('list')).toMatchObject({
      externalInteractions: [
        { externalInteractionId: 'bbb', firstPrompt: 'Add a footer', messageCount: 1 },
        { externalInteractionId: 'aaa', firstPrompt: 'Fix the login page', messageCount: 2 },
      ],
      totalCount: 2,
    });
    expect((await tool('list', { limit: 1 })).externalInteractions).toHaveLength(1);
  });

  it('trust a transcript over a stale index, and list what only the index remembers', async () => {
    const entries = [
      { sessionId: 'aaa', firstPrompt: 'Stale', messageCount: 99 },
      { sessionId: 'gone', firstPrompt: 'Old work', modified: '2020-01-01T00:00:00Z' },
      null,
    ];
    const { tool } = await withHistory({
      'aaa.jsonl': CONVERSATION,
      'sessions-index.json': JSON.stringify({ version: 1, entries }),
    });

    expect((await tool('list')).externalInteractions).toMatchObject([
      { firstPrompt: 'Fix the login page', messageCount: 2 },
      { firstPrompt: 'Old work', transcriptDeleted: true },
    ]);
    expect((await tool('show', { externalInteractionId: 'gone' })).message).toMatch(/deleted/);
  });

  it('get by with a broken index', async () => {
    const { tool } = await withHistory({
      'aaa.jsonl': CONVERSATION,
      'sessions-index.json': '{"entr',
    });

    expect(await tool('list')).toMatchObject({ totalCount: 1 });
  });

  it('give what was said, and count an answer of several lines once', async () => {
    const { tool } = await withHistory({ 'aaa-111.jsonl': CONVERSATION });
    const input = { externalInteractionId: 'aaa' };

    expect((await tool('messages', input)).messages).toMatchObject([
      { role: 'user', content: 'Fix the login page' },
      { role: 'assistant', content: 'Fixed.' },
    ]);
    expect(await tool('stats', input)).toEqual({
      externalInteractionId: 'aaa-111',
      tokens: { input: 10, output: 50, cacheRead: 900, cacheWrite: 90, total: 1050 },
      estimatedCost: '$1.10',
      messages: { total: 2, user: 1, assistant: 1, toolCalls: 1 },
      durationMs: 120_000,
    });
    expect(await tool('show', input)).toMatchObject({ toolCalls: 1, totalTokens: 1050 });
  });

  it('leave out another project whose path gives the same folder name', async () => {
    const { tool, folder, projectPath } = await withHistory({}, 'a-b');
    writeFiles(folder, {
      'ours.jsonl': jsonl(said('user', 'Ours', { cwd: projectPath })),
      'theirs.jsonl': jsonl(said('user', 'Theirs', { cwd: projectPath.replace(/a-b$/, 'a/b') })),
    });

    expect((await tool('list')).externalInteractions).toMatchObject([{ firstPrompt: 'Ours' }]);
  });

  it('say where they looked when there is no history', async () => {
    const { tool } = await withHistory({});

    expect(await tool('list')).toEqual({
      error: 'NO_EXTERNAL_INTERACTIONS',
      message: expect.stringContaining('CLAUDE_CONFIG_DIR'),
    });
    expect(await tool('list', { agentId: 'other' })).toMatchObject({ error: 'AGENT_NOT_FOUND' });
  });

  it.each(['show', 'messages', 'stats'])(
    'let no model out of the history through %s, by an id, a link or the index',
    async (name) => {
      const outside = join(
        temporaryFolder({ 'x.jsonl': jsonl(said('user', 'private')) }),
        'x.jsonl',
      );
      const { jeeves, folder } = await withHistory({
        'aaa.jsonl': CONVERSATION,
        'sessions-index.json': JSON.stringify({
          entries: [{ sessionId: 'indexed', fullPath: outside }],
        }),
      });
      symlinkSync(outside, join(folder, 'linked.jsonl'));

      for (const externalInteractionId of ['indexed', 'linked', outside.replace('.jsonl', '')]) {
        const input = { agentId: 'app', externalInteractionId };
        expect(await modelCalls(jeeves, `external_interactions_${name}`, input)).toMatchObject({
          error: 'EXTERNAL_INTERACTION_NOT_FOUND',
        });
      }
    },
  );
});
