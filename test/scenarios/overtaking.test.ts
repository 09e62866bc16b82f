import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { MINUTE } from '../../habitat/core/base/clock.ts';
import { once, scenario, script, silent } from './framework/index.ts';

const commands = {
  first: 'echo first >> ran; sleep 0.3; echo done >> ran',
  second: 'echo second >> ran',
  long: 'echo long >> ran; sleep 20',
};

async function start() {
  const s = await scenario()
    .withProject('api', {}, { commands })
    .withProject('web', {}, { commands })
    .start();
  const ran = (project = 'api') => {
    const path = join(s.workDir, 'repos', project, 'ran');
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  };
  return { s, ran };
}

it('guards against a slow model: /run goes ahead of its turn, typed or tapped, and in order', async () => {
  const { s, ran } = await start();
  s.model(once(silent()));
  await s.say('think hard');

  await s.say('/run api');
  s.owner.send('/run api first');
  await s.tap('second');

  expect(ran()).toBe('first\ndone\nsecond\n');
});

it('guards against a question that comes too soon: a message waits for the command before it', async () => {
  const { s } = await start();
  s.owner.send('/run api first');

  await s.say('did it work?');

  expect(s.owner.texts).toEqual([expect.stringContaining('exit code 0'), 'Very good.']);
});

it('guards against a second run: a /run that overtook a turn is not repeated after a kill', async () => {
  const { s, ran } = await start();
  s.model(once(silent()));
  await s.say('think hard');
  s.owner.send('/run api long');
  await vi.waitUntil(ran, { timeout: 20_000 });

  s.kill();
  await s.restart();

  expect(s.owner.texts).toContainEqual(expect.stringContaining('I have not run it again'));
  expect(ran()).toBe('long\n');
  await s.assertConsistent();
});

it('guards against the wrong project: /switch goes ahead too, and what waited keeps its agent', async () => {
  const { s, ran } = await start();
  await s.say('/switch api');
  s.model(script({ text: 'One.', delayMs: MINUTE }, 'Two.', 'Three.'));
  for (const text of ['one', 'two', '/switch web', '/run second', 'three']) await s.say(text);
  expect([ran('api'), ran('web')]).toEqual(['', 'second\n']);

  await s.advance(MINUTE);

  const asked = s.gemini.requests.map(({ historyText }) =>
    historyText.match(/\b(one|two|three)\b/g),
  );
  expect(asked).toEqual([['one'], ['one', 'two'], ['three']]);
  await s.assertConsistent();
});
