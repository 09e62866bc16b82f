import { appendFileSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { createJeeves } from '../../support/habitat.ts';
import { modelCalls, subAgentCalls } from '../web/model.ts';

const PRICES = { 'google/test-model': { input: 1, output: 10, cacheRead: 0.1 } };

function line(type, content, more = {}) {
  const timestamp = type === 'user' ? '2030-01-07T09:00:00.000Z' : '2030-01-07T09:00:05.000Z';
  return `${JSON.stringify({ type, uuid: `${type}-1`, timestamp, message: { role: type, content }, ...more })}\n`;
}

async function withSessions(transcripts, config = {}) {
  const jeeves = await createJeeves({ config });
  const { sessionsDir, stateDir } = jeeves.services.workspace;
  const pathOf = (id) => join(sessionsDir, id, 'transcript.jsonl');
  for (const [id, lines] of Object.entries(transcripts)) {
    writeFiles(sessionsDir, { [`${id}/transcript.jsonl`]: lines.join('') });
  }
  const search = async (query) => (await jeeves.tool('session_search', { query })).matches;
  return { jeeves, sessionsDir, stateDir, pathOf, search };
}

describe('the session tools', () => {
  it('describe a conversation that really took place', async () => {
    const jeeves = await createJeeves();
    jeeves.gemini.script(
      { ...callTool('current_time'), usage: { input: 1000, output: 10 } },
      { text: 'It is nine.', usage: { input: 1200, cached: 800, output: 20 } },
    );
    await jeeves.say('What time is it?');

    const { sessions, totalCount } = await jeeves.tool('session_list', {});
    expect(totalCount).toBe(1);
    expect(sessions).toMatchObject([{ firstPrompt: 'What time is it?', messageCount: 2 }]);

    const sessionId = sessions[0].shortId;
    expect(await jeeves.tool('session_show', { sessionId })).toMatchObject({
      sessionId: sessions[0].sessionId,
      userMessages: 1,
      assistantMessages: 1,
      toolCalls: 1,
      totalTokens: 2230,
    });
    expect((await jeeves.tool('session_stats', { sessionId })).tokens).toEqual({
      input: 1400,
      output: 30,
      cacheRead: 800,
      cacheWrite: 0,
      total: 2230,
    });
    expect((await jeeves.tool('session_messages', { sessionId })).messages).toEqual([
      { index: 0, role: 'user', content: 'What time is it?' },
      { index: 3, role: 'assistant', content: 'It is nine.' },
    ]);

    const inspect = (messageIndexOrUuid) =>
      jeeves.tool('session_inspect', { sessionId, messageIndexOrUuid });
    const step = await inspect('1');
    expect(step.toolCalls).toMatchObject([{ name: 'current_time' }]);
    expect(await inspect(step.uuid)).toEqual(step);
    expect((await inspect(2)).toolResults[0].content).toContain('2030-01-07');
    expect(await inspect('4')).toMatchObject({ error: 'MESSAGE_NOT_FOUND' });
  });

  it('price each request, and never show an unknown price as zero', async () => {
    const usage = { input: 1_000_000, cacheRead: 500_000, output: 100_000 };
    const answer = (model) => line('assistant', 'Yes.', { provider: 'google', model, usage });
    const { jeeves } = await withSessions(
      {
        priced: [line('user', 'Well?'), answer('test-model')],
        mixed: [answer('test-model'), answer('no-such-model')],
        uncounted: [line('assistant', 'Yes.')],
      },
      { prices: PRICES },
    );
    const stats = (sessionId) => jeeves.tool('session_stats', { sessionId });

    expect(await stats('priced')).toMatchObject({ estimatedCost: '$1.55', durationMs: 5000 });
    expect(await stats('mixed')).toMatchObject({ estimatedCost: 'unknown' });
    expect(await stats('uncounted')).toMatchObject({ estimatedCost: 'unknown' });
  });

  it('read past a BOM, CRLF, bad lines and a torn end, and give the last messages', async () => {
    const lines = ['one', 'two\u2028halves', 'three'].map((text) =>
      line('user', text).replace('\n', '\r\n'),
    );
    const { jeeves } = await withSessions({
      odd: ['\ufeff', lines[0], 'null\n{oops\n', lines[1], lines[2], '{"ty'],
    });

    expect(await jeeves.tool('session_messages', { sessionId: 'odd', limit: 2 })).toMatchObject({
      messages: [{ content: 'two\u2028halves' }, { content: 'three' }],
      totalCount: 3,
    });
  });

  it('give short ids that name one session each', async () => {
    const ids = ['telegram-100', 'telegram-1001', 'telegram-2002'];
    const { jeeves } = await withSessions(
      Object.fromEntries(ids.map((id) => [id, [line('user', id)]])),
    );

    for (const { shortId, sessionId } of (await jeeves.tool('session_list', {})).sessions) {
      expect(await jeeves.tool('session_show', { sessionId: shortId })).toMatchObject({
        sessionId,
      });
    }
  });

  it.each(['show', 'messages', 'stats', 'inspect', 'read_file'])(
    'session_%s finds no session outside the sessions dir',
    async (name) => {
      const { jeeves, sessionsDir } = await withSessions({ own: [line('user', 'hi')] });
      writeFiles(sessionsDir, { '../other/transcript.jsonl': line('user', 'private') });
      const input = { sessionId: '../other', path: 'transcript.jsonl', messageIndexOrUuid: '0' };

      expect(await modelCalls(jeeves, `session_${name}`, input)).toMatchObject({
        error: 'SESSION_NOT_FOUND',
      });
    },
  );
});

describe('session_read_file', () => {
  const projects = (...ids) => ({
    agents: ids.map((id) => ({ id, projectPath: temporaryFolder({ 'big.txt': BIG }) })),
  });
  const BIG = Array.from({ length: 1500 }, (_, index) => `Row ${index} of a long file`).join('\n');

  it('lets a sub-agent page through a result that was too large, with no page too large', async () => {
    const { jeeves } = await withSessions({}, projects('api'));
    const { path, truncated } = await subAgentCalls(jeeves, 'api', 'agent_logs', {
      pattern: 'big.txt',
      tail: 1000,
    });
    expect(truncated).toBe(true);

    const first = await subAgentCalls(jeeves, 'api', 'session_read_file', { path });
    const second = await subAgentCalls(jeeves, 'api', 'session_read_file', {
      path,
      offset: first.endLine,
    });
    expect(first).toMatchObject({ startLine: 0, hasMore: true });
    expect(`${first.content}\n${second.content}`).toContain(
      BIG.slice(BIG.indexOf('Row 500 '), BIG.indexOf('Row 1300 ')),
    );
  });

  it("shows a sub-agent its own earlier sessions, and nobody else's", async () => {
    const names = ['habitat-agent-api-1700000000000', 'habitat-agent-api-2', 'telegram-1001'];
    const transcripts = Object.fromEntries(names.map((name) => [name, [line('user', name)]]));
    const { jeeves } = await withSessions(transcripts, projects('api', 'api-2'));
    const read = (input) =>
      subAgentCalls(jeeves, 'api', 'session_read_file', { path: 'transcript.jsonl', ...input });

    expect((await read({ sessionId: names[0] })).content).toContain(names[0]);
    for (const sessionId of [names[1], names[2], 'telegram', 'absent']) {
      expect(await read({ sessionId })).toMatchObject({ error: 'PERMISSION_DENIED' });
    }
    expect(await read({ path: '../telegram-1001/transcript.jsonl' })).toMatchObject({
      error: 'OUTSIDE_ALLOWED_PATH',
    });
  });

  it('is the only tool of history or the web that a sub-agent has', async () => {
    const { jeeves } = await withSessions({}, projects('api'));
    const names = jeeves.services.agents.toolsFor('api').map(({ name }) => name);

    expect(
      names.filter((name) => /^(session_|external_|wget|markify|parse_feed|search)/.test(name)),
    ).toEqual(['session_read_file']);
  });

  it.each([
    ['media/.env', 'PERMISSION_DENIED'],
    ['link/jeeves.db', 'OUTSIDE_ALLOWED_PATH'],
    ['../other/transcript.jsonl', 'OUTSIDE_ALLOWED_PATH'],
    ['absent.txt', 'FILE_NOT_FOUND'],
  ])('refuses %s to a model', async (path, error) => {
    const { jeeves, sessionsDir, stateDir } = await withSessions({ own: [line('user', 'hi')] });
    writeFiles(sessionsDir, { 'own/media/.env': 'PASSWORD=private' });
    symlinkSync(stateDir, join(sessionsDir, 'own/link'));

    expect(await modelCalls(jeeves, 'session_read_file', { sessionId: 'own', path })).toMatchObject(
      { error },
    );
  });
});

describe('session_search', () => {
  const TRANSCRIPTS = {
    monday: [line('user', 'We moved the staging database to port 4000.')],
    tuesday: [line('user', 'The café menu is down'), line('assistant', '明日は東京で会議です')],
  };

  it.each([
    ['staging port', 'monday'],
    ['moving databases', 'monday'],
    ['CAFE', 'tuesday'],
    ['東京', 'tuesday'],
    ['"staging" AND (port* NEAR -', 'monday'],
  ])('finds %s', async (query, sessionId) => {
    const { search } = await withSessions(TRANSCRIPTS);

    expect(await search(query)).toMatchObject([{ sessionId }]);
  });

  it('says when nothing matches, or only some of the words do', async () => {
    const { jeeves } = await withSessions(TRANSCRIPTS);
    const ask = (query) => jeeves.tool('session_search', { query });

    expect(await ask('zebra')).toMatchObject({ matches: [], message: 'Nothing matches.' });
    expect(await ask('zebra staging')).toMatchObject({
      count: 1,
      message: expect.stringContaining('some'),
    });
    expect(await ask('?!')).toMatchObject({ error: 'INVALID_INPUT' });
  });

  it('does not offer the question as its own answer', async () => {
    const { jeeves } = await withSessions(TRANSCRIPTS);

    const { matches } = await modelCalls(
      jeeves,
      'session_search',
      { query: 'staging' },
      'Where is staging?',
    );
    expect(matches).toMatchObject([
      { sessionId: 'monday', excerpt: expect.stringContaining('port 4000') },
    ]);
  });

  it('follows the transcripts as they grow, even by half a line', async () => {
    const { search, pathOf } = await withSessions(TRANSCRIPTS);
    const added = line('assistant', 'Staging has a new kettle.');

    appendFileSync(pathOf('monday'), added.slice(0, 30));
    expect(await search('staging')).toHaveLength(1);
    appendFileSync(pathOf('monday'), added.slice(30));
    expect(await search('staging')).toHaveLength(2);
  });

  it('forgets what the owner edited out or deleted', async () => {
    const { search, pathOf, sessionsDir, stateDir } = await withSessions(TRANSCRIPTS);
    expect(await search('4000 menu')).toHaveLength(2);

    writeFileSync(
      pathOf('monday'),
      readFileSync(pathOf('monday'), 'utf8').replace('4000', '(removed)'),
    );
    rmSync(join(sessionsDir, 'tuesday'), { recursive: true });
    expect(await search('4000 menu')).toEqual([]);
    expect(readFileSync(join(stateDir, 'session-index.db'), 'latin1')).not.toMatch(/4000|menu/);
  });

  it('builds its index anew when it is deleted or damaged', async () => {
    const { search, stateDir } = await withSessions(TRANSCRIPTS);
    const index = join(stateDir, 'session-index.db');
    const found = await search('staging');
    expect(found).toHaveLength(1);

    rmSync(index);
    expect(await search('staging')).toEqual(found);
    writeFileSync(
      index,
      'not a database, but long enough to look like the start of one'.repeat(20),
    );
    expect(await search('staging')).toEqual(found);
  });
});
