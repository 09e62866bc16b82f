// One story, in order: the app logs an error, a fix is proved and pushed, and CI has its say.
import type { Suite } from '../suite.ts';
import { checkFeedback, checkSchedules } from './oncall/feedback.ts';
import { checkFixes } from './oncall/fixes.ts';
import { setScene } from './oncall/scene.ts';
import { checkUnwatch, checkWatches } from './oncall/watches.ts';

export async function run(suite: Suite): Promise<void> {
  const scene = await setScene(suite);
  await checkWatches(scene);
  await checkFixes(scene);
  await checkUnwatch(scene);
  await checkFeedback(scene);
  await checkSchedules(scene);
}
