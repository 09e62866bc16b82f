// The core has to keep its promise whatever a feature's tools, hooks and commands do.
import { setImmediate as nextTick } from 'node:timers/promises';
import { expect, it } from 'vitest';
import * as z from 'zod';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { defineTool } from '../../../habitat/core/agent/tool.ts';
import { CHAT, createJeeves } from '../../support/habitat.ts';

const SECRET = 'hunter2-correct-horse-battery';
const env = { DATABASE_PASSWORD: SECRET };

function withTool(parts) {
  const tool = defineTool({
    name: 'probe',
    description: 'Does as the test says.',
    input: z.object({}),
    repeatable: false,
    run: () => ({}),
    ...parts,
  });
  return { tools: () => [tool] };
}

const withCommand = (run) => ({
  commands: [{ name: 'probe', description: 'Does as the test says.', effect: 'read', run }],
});

/** Never ends the first time that it is called. */
function hangsOnce() {
  const reached = Promise.withResolvers();
  let isFirst = true;
  const hook = (result) => () => {
    if (!isFirst) return result;
    isFirst = false;
    reached.resolve();
    return new Promise(() => {});
  };
  return { hook, reached: reached.promise };
}

it.each([
  ['a gate', (hook) => withTool({ gate: hook() })],
  ['prepare', (hook) => ({ prepare: hook() })],
  ['a prompt', (hook) => ({ prompt: hook([]) })],
  ['beforeStep', (hook) => ({ beforeStep: hook() })],
  ['afterStep', (hook) => ({ afterStep: hook() })],
])('/stop frees a chat from %s that hangs', async (_what, featureWith) => {
  const { hook, reached } = hangsOnce();
  const jeeves = await createJeeves({ features: [featureWith(hook)] });
  jeeves.gemini.script(callTool('probe', {}), 'Free.');
  jeeves.send('go');
  await reached;

  expect(await jeeves.ask('/stop')).toBe('Stopped.');
  expect(await jeeves.ask('hi')).toBe('Free.');
});

it('/stop is taken however full the queue is', async () => {
  const jeeves = await createJeeves({ features: [withCommand(() => new Promise(() => {}))] });
  for (let count = 0; count < 400; count++) jeeves.send('/probe');

  expect(jeeves.send('/stop').id).toBeDefined();
  await jeeves.idle();
  expect(jeeves.replies.at(-1).text).toContain('Stopped');
});

it('work that another process stopped leaves no card behind', async () => {
  const gate = () => {
    const { inbox } = jeeves.services.conversations;
    inbox.markStopped(inbox.unfinished(CHAT)[0].id);
    return { summary: 'Probe' };
  };
  const jeeves = await createJeeves({ features: [withTool({ gate })] });
  jeeves.gemini.script(callTool('probe', {}));

  expect(await jeeves.say('go')).toEqual([]);
  expect(jeeves.services.conversations.inbox.unfinished()).toEqual([]);
});

it('a turn that has to wait for another in its session says so', async () => {
  const { hook, reached } = hangsOnce();
  const jeeves = await createJeeves({
    config: { agents: [{ id: 'api', projectPath: 'api' }] },
    features: [{ prepare: hook() }],
  });
  jeeves.send('/ask api one', { conversation: `${CHAT}-topic-2` });
  await reached;
  jeeves.send('/ask api two');
  await nextTick();
  await jeeves.clock.advance(10_000);

  expect(jeeves.events).toContainEqual(
    expect.objectContaining({ conversation: CHAT, text: expect.stringContaining('Waiting for') }),
  );
});

const circular = {};
circular.self = circular;

it.each([
  ['a secret behind toJSON', { url: new URL(`https://x.invalid/${SECRET}`) }, '/[secret]'],
  ['half an emoji', { text: '😀'.slice(0, 1) }, '\ufffd'],
  ['a BigInt', { count: 1n }, 'The tool ran, but'],
  ['a circle', circular, 'The tool ran, but'],
  ['nothing', undefined, '{}'],
])('a result with %s reaches the model as safe JSON', async (_what, result, expected) => {
  const jeeves = await createJeeves({ env, features: [withTool({ run: () => result })] });
  jeeves.gemini.script(callTool('probe', {}), 'Noted.');

  expect(await jeeves.ask('go')).toBe('Noted.');
  expect(JSON.stringify(jeeves.gemini.requests[1].results[0].result)).toContain(expected);
  expect(JSON.stringify(await jeeves.tool('probe'))).toContain(expected);
});

it('an unforeseen error is masked before it is cut short', async () => {
  const run = () => Promise.reject(new Error(`${'.'.repeat(280)}${SECRET}`));
  const jeeves = await createJeeves({ env, features: [withCommand(run)] });

  expect(await jeeves.ask('/probe')).toContain('[secret]');
});
