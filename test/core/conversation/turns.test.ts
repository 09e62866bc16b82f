import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { CHAT, createJeeves } from '../../support/habitat.ts';

const API = {
  config: { agents: [{ id: 'api', projectPath: 'api' }] },
  files: { 'api/README.md': '# API' },
};

describe('a turn', () => {
  it('answers, and remembers after a restart', async () => {
    const jeeves = await createJeeves();
    jeeves.gemini.script('Good morning.', 'You said hi.');

    expect(await jeeves.ask('hi')).toBe('Good morning.');
    await jeeves.restart();
    expect(await jeeves.ask('what did I say?')).toBe('You said hi.');
    expect(jeeves.gemini.requests[1].historyText).toBe('hi\nGood morning.\nwhat did I say?');
  });

  it('writes the transcript in the documented format', async () => {
    const jeeves = await createJeeves();
    jeeves.gemini.script(callTool('current_time'), 'Nine.');
    await jeeves.ask('time?');

    const folder = join(jeeves.sessionsDir, CHAT);
    const lines = readFileSync(join(folder, 'transcript.jsonl'), 'utf8').trim().split('\n');
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { formatVersion: 1, type: 'user', message: { role: 'user', content: 'time?' } },
      { type: 'assistant', message: { content: [{ type: 'tool_use', name: 'current_time' }] } },
      { type: 'user', message: { content: [{ type: 'tool_result', is_error: false }] } },
      { type: 'assistant', message: { content: [{ type: 'text', text: 'Nine.' }] } },
    ]);
    expect(JSON.parse(readFileSync(join(folder, 'meta.json'), 'utf8'))).toMatchObject({
      sessionId: CHAT,
      type: 'telegram',
      chatId: 1,
      metadata: { firstPrompt: 'time?', messageCount: 4 },
    });
  });

  it('takes an edit of the prompt from the next turn, and is byte-stable otherwise', async () => {
    const jeeves = await createJeeves({ ...API, gemini: { respond: () => 'Quite.' } });
    await jeeves.ask('one');
    jeeves.clock.jump(3_600_000);
    await jeeves.ask('two');
    writeFileSync(join(jeeves.workDir, 'AGENT.md'), '\ufeffCall me Bertie.\r\n');
    await jeeves.ask('three');

    const [first, second, third] = jeeves.gemini.requests;
    expect([second.system, second.body.tools]).toEqual([first.system, first.body.tools]);
    expect(first.system).toMatch(/You are Jeeves.*- api/s);
    expect(third.system).toContain('Call me Bertie.');
  });

  it('waits for approval of a write, and goes on after it', async () => {
    const jeeves = await createJeeves(API);
    const write = callTool('write_file', { agentId: 'api', path: 'README.md', content: '# New' });
    jeeves.gemini.script(write, 'Written.');

    expect(await jeeves.ask('retitle it')).toMatch(/May I\?.*\+# New/s);
    expect(readFileSync(join(jeeves.workDir, 'api/README.md'), 'utf8')).toBe('# API');

    expect((await jeeves.tap('Approve')).at(-1).text).toBe('Written.');
    expect(readFileSync(join(jeeves.workDir, 'api/README.md'), 'utf8')).toBe('# New');
  });

  it("asks a project's sub-agent", async () => {
    const jeeves = await createJeeves(API);
    jeeves.gemini.script(
      callTool('agent_ask', { agentId: 'api', message: 'What are you?' }),
      callTool('read_file', { path: 'README.md' }),
      ({ results }) => `I am ${results[0].result.content}`,
      ({ results }) => results[0].result.response,
    );

    expect(await jeeves.ask('what is api?')).toBe('I am # API');
  });

  it('says how to add a key when there is none, and commands still work', async () => {
    const jeeves = await createJeeves({ env: { GOOGLE_GENERATIVE_AI_API_KEY: '' } });

    expect(await jeeves.ask('hi')).toContain('jeeves onboard');
    expect(await jeeves.ask('/help')).toContain('/status');
  });
});
