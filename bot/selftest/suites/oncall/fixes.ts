import { eventually } from '../../driver/running.ts';
import { expectNoText, expectShape, expectText } from '../../expect.ts';
import { git, SHOP } from '../../fixture.ts';
import { requireSandbox } from '../../machine.ts';
import { callTool, type Step } from '../../stand-ins/gemini.ts';
import type { Scene } from './scene.ts';

const BRANCH = 'jeeves/fix-1';

const write = (content: string): Step =>
  callTool('sandbox_write', { path: SHOP.sourceFile, content });

export async function checkFixes(scene: Scene): Promise<void> {
  const { suite, shop, bot, model, github } = scene;
  const { owner } = bot;

  await suite.check('a wrong fix is shown as failing, whatever the model claims', async () => {
    await requireSandbox(suite, { 'slash command': ['/fix'] });
    model.play(write('exports.total = () => 0;\n'), 'All tests pass.');
    const card = await owner.tap('Fix', 'the tests fail');
    expectText(card.text, 'Before: ❌ exit 1', 'After: ❌ exit 1');
  });

  await suite.check('a revision takes the tests from red to green, and Diff shows it', async () => {
    await requireSandbox(suite, { 'slash command': ['/revise', '/diff', '/tasks'] });
    model.play(write(SHOP.fixedSource), 'Count the quantity');
    const card = await owner.say('/revise 1 Multiply by the quantity.', 'ready for review');
    expectText(card.text, 'Before: ❌ exit 1', 'After: ✅ exit 0');

    await owner.tap('Diff', `+${SHOP.fixedSource.trim()}`, card);
    await owner.say('/tasks', /Fix 1 .*ready for review/);
  });

  await suite.check('Push lands the commit on a new branch, and opens a pull request', async () => {
    await requireSandbox(suite, { 'slash command': ['/push'] });
    await owner.tap('Push', 'Pull request:');

    expectShape(git(shop.remote, 'show', `${BRANCH}:${SHOP.sourceFile}`), SHOP.fixedSource.trim());
    expectShape(git(shop.remote, 'rev-parse', SHOP.branch), shop.head);
    expectShape(git(shop.path, 'status', '--porcelain'), '');
    expectShape(github, { pulls: [{ head: BRANCH, base: SHOP.branch }], refusals: [] });
  });

  await checkCancelling(scene);
}

async function checkCancelling({ suite, bot, model }: Scene): Promise<void> {
  const { owner, jeeves } = bot;

  await suite.check('a fix runs in the background, and is cancelled and discarded', async () => {
    await requireSandbox(suite, { tool: ['agent_fix'], 'slash command': ['/cancel', '/discard'] });
    model.play(() => new Promise(() => {}));
    expectShape(await jeeves.tool('agent_fix', { agentId: SHOP.id, goal: 'Tidy up' }), { task: 2 });
    await eventually('the fix to ask the model', () => model.requests.length > 0);

    await owner.say('/tasks', /Fix 2 .*working/);
    await owner.say('/cancel 2', 'Cancelled fix 2');
    await owner.say('/discard 2', 'Discarded fix 2');
    expectNoText((await owner.say('/tasks', /Fix 1 .*pushed/)).text, 'Fix 2');
  });
}
