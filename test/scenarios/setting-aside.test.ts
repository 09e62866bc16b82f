import { expect, it } from 'vitest';
import { call, scenario, silent } from './framework/index.ts';

/** Sends the messages in one batch, so that they share a turn, and restarts for as long as it dies. */
async function sendTogether(s, texts) {
  for (const text of texts) s.owner.send(text);
  await s.settle();
  for (let restarts = 0; !s.isRunning && restarts < 20; restarts++) await s.restart();
}

const crashesOnPoison = ({ historyText }) =>
  historyText.includes('poison') ? { calls: [call('crash_again')] } : `Read: ${historyText}`;

it.each([
  [['poison', 'hello'], 0],
  [['hello', 'poison'], 1],
])('guards against a shared fate: of %j, each is tried alone', async (texts, place) => {
  const s = await scenario().start();
  s.model(crashesOnPoison);

  await sendTogether(s, texts);

  expect(s.owner.texts[place]).toMatch(/set it aside.*\n. poison$/);
  expect(s.owner.texts.toSpliced(place, 1)).toEqual(['Read: hello']);
  expect(s.effects).toHaveLength(4);
  await s.assertConsistent();
});

it('guards against a doubled effect: what a call was made for is named, and not tried again', async () => {
  const s = await scenario().start();
  s.model(({ body, historyText }) => {
    if (!historyText.includes('poison')) return `Read: ${historyText}`;
    if (JSON.stringify(body.contents).includes('paid')) return { calls: [call('crash_again')] };
    return { calls: [call('bump', { mark: 'paid', ms: 1000 })] };
  });
  await sendTogether(s, ['pay the bill', 'poison']);
  await s.say('hello');
  await s.advance(1000);

  await sendTogether(s, []);

  expect(s.owner.texts).toEqual([
    expect.stringMatching(/set it aside.*\n. pay the bill\n. poison$/),
    'Read: hello',
  ]);
  await s.assertConsistent();
});

it('guards against blaming a bystander: crashes that it shared with another chat do not count', async () => {
  const s = await scenario().start();
  let isDown = true;
  s.model((request) => (isDown ? silent()(request) : 'At last.'));
  await s.say('hi');
  await s.say('hi', s.guest);

  for (let kills = 1; kills <= 4; kills++) {
    s.kill();
    isDown = kills < 4;
    await s.restart();
  }

  expect([...s.owner.texts, ...s.guest.texts]).toEqual(['At last.', 'At last.']);
  await s.assertConsistent();
});

it('guards against giving up on long work: a turn that gets on between kills is finished', async () => {
  const s = await scenario().start();
  s.model(({ step }) =>
    step < 5 ? { calls: [call('bump', { mark: `step ${step}` })], delayMs: 1000 } : 'Done.',
  );
  await s.say('go');

  for (let kills = 0; kills < 5; kills++) {
    await s.advance(1000);
    s.kill();
    await s.restart();
  }

  expect(s.owner.texts).toEqual(['Done.']);
  await s.assertConsistent();
});

it.each([
  ['hello', 'Read: hello'],
  ['poison too', 'set it aside'],
])(
  'guards against a crash loop: poison is set aside beside "%s" in another chat',
  async (text, answer) => {
    const s = await scenario().start();
    s.model(crashesOnPoison);
    s.owner.send('poison');
    s.guest.send(text);

    await sendTogether(s, []);

    expect(s.owner.texts).toEqual([expect.stringContaining('set it aside')]);
    expect(s.guest.texts.at(-1)).toContain(answer);
    await s.assertConsistent();
  },
);
