// Runs one of the tasks in tasks.ts. Every npm script comes through here, on whatever Node it has.
import { onRecentNode } from './launch.js';

await onRecentNode(async () => {
  const { runTask } = await import('./tasks.ts');
  await runTask(process.argv[2], process.argv.slice(3));
});
