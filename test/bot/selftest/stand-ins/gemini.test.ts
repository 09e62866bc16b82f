import { createGoogle } from '@ai-sdk/google';
import { generateText, isStepCount, streamText, tool } from 'ai';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';

import { sign } from '../../../../bot/selftest/stand-ins/gemini-wire.ts';
import { callTool, GeminiStandIn } from '../../../../bot/selftest/stand-ins/gemini.ts';

const BASE = 'http://gemini.invalid/v1beta';
const tools = {
  double: tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => ({ n: n * 2 }) }),
};

const inProcess = async (gemini) => ({ baseURL: BASE, fetch: gemini.fetch });
const onLoopback = async (gemini) => {
  const server = await gemini.listen();
  onTestFinished(() => server.close());
  return { baseURL: server.baseUrl };
};

describe.each([
  ['in process', inProcess],
  ['on loopback', onLoopback],
])('the real Google provider, %s', (_name, connect) => {
  async function start(gemini, abortSignal?) {
    const model = createGoogle({ apiKey: gemini.key, ...(await connect(gemini)) })(
      'gemini-3.8-flash',
    );
    const settings = { model, tools, prompt: 'go', stopWhen: isStepCount(5), maxRetries: 0 };
    return { settings, stream: () => streamText({ ...settings, abortSignal, onError() {} }) };
  }

  it('runs parallel calls, returns their signatures and streams the text in chunks', async () => {
    const calls = [1, 2].map((n) => ({ name: 'double', args: { n } }));
    const gemini = new GeminiStandIn().script({ calls }, ({ results }) => JSON.stringify(results));

    const result = (await start(gemini)).stream();
    const chunks = await Array.fromAsync(result.textStream);

    expect(chunks).toHaveLength(3);
    expect(JSON.parse(chunks.join('')).map(({ result }) => result.n)).toEqual([2, 4]);
    expect(gemini.requests.map(({ step, userText }) => [step, userText])).toEqual([
      [0, 'go'],
      [1, 'go'],
    ]);
    expect(gemini.refusals).toEqual([]);
    expect(gemini.bypassedSignatures).toBe(0);
  });

  it('gets whole answers and usage without streaming', async () => {
    const last = { text: 'Six.', usage: { input: 70, output: 3, cached: 20 } };
    const gemini = new GeminiStandIn().script(callTool('double', { n: 3 }), last);

    const result = await generateText((await start(gemini)).settings);

    expect(result.text).toBe('Six.');
    expect(result.steps[1].usage).toMatchObject({ inputTokens: 70, outputTokens: 3 });
  });

  it.each([
    ['SAFETY', 'content-filter'],
    ['PROMPT_BLOCKED', 'content-filter'],
    ['MALFORMED_FUNCTION_CALL', 'error'],
    ['MAX_TOKENS', 'length'],
    ['NO_CANDIDATES', 'interrupted'],
    ['NO_FINISH_REASON', 'interrupted'],
    ['STOP', 'stop'],
  ])('reads the finish %s as %s', async (finish, reason) => {
    const result = (await start(new GeminiStandIn().script({ finish }))).stream();

    expect(await result.finishReason).toBe(reason);
  });

  it('sees the delay and the quota id of a 429', async () => {
    const gemini = new GeminiStandIn().script({ error: 'daily-quota', retrySeconds: 9 });

    await expect(generateText((await start(gemini)).settings)).rejects.toMatchObject({
      statusCode: 429,
      responseBody: expect.stringMatching(/PerDay.*"retryDelay":"9s"/),
    });
  });

  it('fails on a dropped stream', async () => {
    const gemini = new GeminiStandIn().script({ text: 'Half of it', cut: 'drop' });

    await expect(Array.fromAsync((await start(gemini)).stream().stream)).rejects.toThrow();
  });

  it('can abort a stalled stream', async () => {
    const stop = new AbortController();
    const gemini = new GeminiStandIn().script({ text: ['Wait'], cut: 'stall' });

    const types = [];
    for await (const { type } of (await start(gemini, stop.signal)).stream().stream) {
      types.push(type);
      if (type === 'text-delta') stop.abort();
    }

    expect(types.at(-1)).toBe('abort');
  });
});

describe('the rules', () => {
  const user = { role: 'user', parts: [{ text: 'hi' }] };
  const said = { role: 'model', parts: [{ text: 'hello' }] };
  const call = (thoughtSignature) => ({
    role: 'model',
    parts: [{ functionCall: { id: '1', name: 'a', args: {} }, thoughtSignature }],
  });
  const signedCall = call(sign('x'));
  const response = {
    role: 'user',
    parts: [{ functionResponse: { id: '1', name: 'a', response: {} } }],
  };
  const declaring = (...functionDeclarations) => ({
    contents: [user],
    tools: [{ functionDeclarations }],
  });

  const post = (gemini, body, { model = 'gemini-3.8-flash', key = gemini.key } = {}) =>
    gemini.fetch(`${BASE}/models/${model}:generateContent`, {
      method: 'POST',
      headers: { 'x-goog-api-key': key },
      body: JSON.stringify(body),
    });

  it.each([
    ['no contents', { contents: [] }, /not specified/],
    ['a turn with no parts', { contents: [{ role: 'user', parts: [] }] }, /must not be empty/],
    ['an empty text', { contents: [{ role: 'user', parts: [{ text: '' }] }] }, /initialized/],
    ['a call that opens the history', { contents: [signedCall, response] }, /call turn must come/],
    [
      'a call after model text',
      { contents: [user, said, signedCall, response] },
      /call turn must come/,
    ],
    ['a call with no response', { contents: [user, signedCall, user] }, /one function response/],
    ['a response with no call', { contents: [user, said, response] }, /response turn must come/],
    ['a missing signature', { contents: [user, call(undefined), response] }, /missing a thought/],
    [
      'the bypass value',
      { contents: [user, call('skip_thought_signature_validator'), response] },
      /missing a thought/,
    ],
    ['an altered signature', { contents: [user, call(`A${sign('x')}`), response] }, /Corrupted/],
    ['a trailing model turn', { contents: [user, said] }, /end with a model turn/],
    [
      'a sampling setting',
      { contents: [user], generationConfig: { temperature: 0 } },
      /temperature/,
    ],
    ['a bad tool name', declaring({ name: '1 a' }), /Invalid function name/],
    ['a tool declared twice', declaring({ name: 'a' }, { name: 'a' }), /Duplicate/],
    [
      'a schema that is no object',
      declaring({ name: 'a', parametersJsonSchema: { type: 'string' } }),
      /type object/,
    ],
    [
      'an overflow',
      { contents: Array(50).fill(user) },
      /exceeds the maximum number of tokens allowed/,
    ],
  ])('refuse %s', async (_name, body, message) => {
    const gemini = new GeminiStandIn({ respond: () => 'ok', inputTokenLimit: 200 });

    expect((await post(gemini, body)).status).toBe(400);
    expect(gemini.refusals).toEqual([{ status: 400, message: expect.stringMatching(message) }]);
    expect(gemini.requests).toEqual([]);
  });

  it('ask for no signature in an earlier turn', async () => {
    const contents = [user, call(undefined), response, said, user];

    expect((await post(new GeminiStandIn().script('ok'), { contents })).status).toBe(200);
  });

  it('refuse a wrong key and a retired model, also in the key check', async () => {
    const gemini = new GeminiStandIn();
    const get = async (path) => (await gemini.fetch(`${BASE}${path}`)).status;

    expect((await post(gemini, {}, { key: 'wrong' })).status).toBe(400);
    expect((await post(gemini, {}, { model: 'gemini-2.0-flash' })).status).toBe(404);
    expect(await get('/models')).toBe(403);
    expect(await get(`/models?key=${gemini.key}`)).toBe(200);
    expect(await get(`/models/gemini-3.8-flash?key=${gemini.key}`)).toBe(200);
  });
});
