import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { defineTool } from '../../../habitat/core/agent/tool.ts';
import { createJeeves } from '../../support/habitat.ts';

const PROJECTS = {
  config: { agents: ['api', 'blog'].map((id) => ({ id, projectPath: id })) },
  files: { 'api/README.md': '# API', 'blog/README.md': '# Blog' },
};
const ask = (agentId, message) => ({ name: 'agent_ask', args: { agentId, message } });
const nested = (depth) => (depth === 0 ? {} : { inner: nested(depth - 1) });

async function resultOf(name, args, options = {}) {
  const jeeves = await createJeeves({ ...PROJECTS, ...options });
  jeeves.gemini.script(callTool(name, args), 'Noted.');
  await jeeves.ask('go');
  return jeeves.gemini.requests[1].results[0].result;
}

describe("a model's call", () => {
  it.each([
    ['an unknown tool', 'agent_log', {}, 'TOOL_NOT_FOUND', 'Did you mean agent_logs?'],
    ['a missing argument', 'read_file', {}, 'INVALID_INPUT', 'path:'],
    ['arguments nested too deep', 'read_file', nested(70), 'INVALID_INPUT', 'over 64 deep'],
    [
      'arguments that are too large',
      'read_file',
      { path: 'x'.repeat(2 ** 21) },
      'INVALID_INPUT',
      'over 2 MB',
    ],
  ])('with %s is told what to change', async (_what, name, args, error, hint) => {
    expect(await resultOf(name, args)).toEqual({ error, message: expect.stringContaining(hint) });
  });

  it('may send null for an argument that it leaves out', async () => {
    const result = await resultOf('read_file', { path: 'README.md', agentId: 'api', limit: null });

    expect(result).toMatchObject({ content: '# API' });
  });

  it('hears of a tool that throws, and the turn goes on', async () => {
    const run = () => Promise.reject(new TypeError('boom'));
    const tools = [
      defineTool({
        name: 'faulty',
        description: 'Throws.',
        input: z.object({}),
        repeatable: true,
        run,
      }),
    ];

    expect(await resultOf('faulty', {}, { features: [{ tools: () => tools }] })).toEqual({
      error: 'TOOL_FAILED',
      message: 'boom',
    });
  });
});

describe('asks in one step', () => {
  it('run side by side for different projects, and in order for one', async () => {
    const blogAsked = Promise.withResolvers();
    const jeeves = await createJeeves({
      ...PROJECTS,
      gemini: {
        async respond({ userText, historyText, results }) {
          if (userText === 'go') return results.map(({ result }) => result.response).join(' | ');
          // The first ask cannot end until the last has begun.
          if (userText === 'third') blogAsked.resolve();
          if (userText === 'first') await blogAsked.promise;
          return `saw ${historyText.split('\n').length}`;
        },
      },
    });
    jeeves.gemini.script({
      calls: [ask('api', 'first'), ask('api', 'second'), ask('blog', 'third')],
    });

    expect(await jeeves.ask('go')).toBe('saw 1 | saw 3 | saw 1');
  });
});

describe('a provider that rejects the history', () => {
  const rejection = { error: { status: 400, message: 'Unable to process input image.' } };
  const photo = { attachments: [{ ref: 'p', name: 'photo.jpg', mediaType: 'image/jpeg' }] };
  const hasPhoto = ({ body }) => JSON.stringify(body.contents).includes('inlineData');
  const downloads = { p: Buffer.from([0xff, 0xd8, 0xff]) };

  it("is asked again without earlier turns' files", async () => {
    const jeeves = await createJeeves({ downloads });
    jeeves.gemini.script('A cat.');
    await jeeves.ask('what is this?', photo);
    jeeves.gemini.respond = (request) => (hasPhoto(request) ? rejection : 'Still here.');

    expect(await jeeves.ask('hi')).toBe('Still here.');
  });

  it('does not get the offending message again', async () => {
    const respond = (request) => (hasPhoto(request) ? rejection : request.historyText);
    const jeeves = await createJeeves({ downloads, gemini: { respond } });

    expect(await jeeves.ask('what is this?', photo)).toMatch(/rejected.*input image/);
    expect(await jeeves.ask('hi')).toBe('hi');
  });
});

describe('an answer that never ends', () => {
  it('is cut, and says so', async () => {
    const jeeves = await createJeeves();
    jeeves.gemini.script({ text: Array(10).fill('word '.repeat(20_000)) });
    const answer = await jeeves.ask('go on for ever');

    expect(answer.length).toBeLessThan(600_000);
    expect(answer).toMatch(/cut off.*$/);
  });
});
