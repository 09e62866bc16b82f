// What the on-call story left in the timeline, as the owner and the model each read it.
import { eventually } from '../driver/running.ts';
import { expectShape, expectText } from '../expect.ts';
import { SHOP } from '../fixture.ts';
import type { Scene } from './scene.ts';

export async function checkTimeline(scene: Scene, error: string): Promise<void> {
  const { suite, owner, jeeves, model } = scene;

  await suite.check('the timeline tells of the incident, with a chart and no model', async () => {
    model.play();
    expectText((await owner.say(`/timeline ${SHOP.id}`, 'The watch began')).text, error);
    const chart = owner.person.replies.findLast(({ file }) => file)?.file;
    expectText(Buffer.from(chart?.bytes ?? []).toString('latin1', 0, 4), 'PNG');
    expectText(JSON.stringify(await jeeves.tool('agent_timeline', { since: '1h' })), error);
    expectShape(model.requests, []);
  });

  await suite.check(
    'the model can look at the machine, and is told what it cannot see',
    async () => {
      expectShape(await jeeves.tool('agent_machine', { agentId: SHOP.id }), {
        machine: 'this machine',
        running: [],
        notSeen: ['Memory: this machine does not tell.'],
      });
    },
  );

  await suite.check('the board is pinned, and unpinned with a tap', async () => {
    const board = await owner.say('/board', 'renewed every');
    await eventually('the board to be pinned', () => board.pinned);
    await owner.tap('Unpin', 'no longer kept');
    await eventually('the board to be unpinned', () => !board.pinned);
  });

  await suite.check('the morning digest says what broke, and can come daily', async () => {
    expectText((await owner.say('/morning', 'The last 24 h')).text, error);
    await owner.tap('Daily at 08:00', 'every day at 08:00');
    await owner.tap('Stop it', 'no more morning digests');
  });
}
