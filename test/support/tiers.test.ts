import { expect, it } from 'vitest';
import { quickTests } from './tiers.ts';

it('counts a test as quick unless it reaches a process, the built program or random cases', () => {
  const quick = quickTests();

  expect(quick).toContain('test/core/conversation/turns.test.ts');
  expect(quick).not.toContain('test/scenarios/restarts.test.ts');
  expect(quick).not.toContain('test/git/git.test.ts');
  expect(quick).not.toContain('test/end-to-end/bot.test.ts');
  expect(quick).not.toContain('test/bot/cli/render.test.ts');
});
