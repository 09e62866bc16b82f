import { expectShape, expectText } from '../../expect.ts';
import { SHOP, writeFiles } from '../../fixture.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import type { Scene } from './scene.ts';

const NEXT_ACTION = 'Round the total to whole pence';

export async function checkFeedback({ suite, shop, bot, github }: Scene): Promise<void> {
  const { owner, jeeves } = bot;
  const readiness = async (): Promise<unknown> => {
    const { stdout, exitCode } = await jeeves.try(['readiness', SHOP.id, '--json']);
    return { exitCode, ...JSON.parse(stdout) };
  };
  const record = (...statuses: string[]): void => {
    const check = {
      commit: shop.head.slice(0, 7),
      check_name: 'ci/test',
      next_action: NEXT_ACTION,
    };
    const lines = statuses.map((status) => `${JSON.stringify({ ...check, status })}\n`);
    writeFiles(shop.path, { '.jeeves/verification.jsonl': lines.join('') });
  };

  await suite.check(
    'a CI failure raises an alert and blocks, and a later pass clears it',
    async () => {
      expectShape(await readiness(), { exitCode: 3, state: 'nothing-reported' });

      await owner.after(() => record('failure'), NEXT_ACTION);
      expectShape(await readiness(), { exitCode: 1, blockers: [{ nextAction: NEXT_ACTION }] });
      expectText((await owner.say(`/readiness ${SHOP.id}`, 'ci/test')).text, NEXT_ACTION);

      record('failure', 'success');
      expectShape(await readiness(), { exitCode: 0, state: 'passed' });
    },
  );

  await suite.check("GitHub's check runs join the same records", async () => {
    github.report({ commit: shop.head, name: 'lint', conclusion: 'failure' });
    expectShape(await readiness(), { exitCode: 1, blockers: [{ checkName: 'lint' }] });
    expectShape(github.refusals, []);
  });
}

export async function checkSchedules({ suite, bot: { owner }, model }: Scene): Promise<void> {
  await suite.check('a reminder arrives when it is due', async () => {
    model.play(callTool('schedule', { when: 'in 2s', remind: 'The tea has brewed.' }), 'I shall.');
    await owner.say('Remind me in two seconds.', 'The tea has brewed.');
  });

  await suite.check(
    'a repeating job needs approval, is listed, and is removed with a tap',
    async () => {
      model.play(callTool('schedule', { when: '0 9 1 1 *', run: '/status' }), 'It is scheduled.');
      await owner.say('Report every New Year.', 'Schedule a command');
      await owner.tap('Approve', 'It is scheduled.');

      await owner.say('/schedules', '/status');
      await owner.tap('Remove', 'Nothing is scheduled');
    },
  );
}
