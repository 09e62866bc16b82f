// Every npm script comes through here, on whatever Node it has. Those that do not start the program
// are in tasks.ts.
import { buildCheckout, onRecentNode, startProgram } from './launch.js';

const [task, ...args] = process.argv.slice(2);

const INVOCATIONS = {
  start: { bin: 'jeeves', args },
  cli:
    args[0] === 'habitat'
      ? { bin: 'habitat', args: args.slice(1) }
      : { bin: 'jeeves', args, defaultCommand: 'chat' },
  'verify-skills': { bin: 'jeeves', args: ['verify-skills', ...args] },
};

await onRecentNode(async () => {
  if (!Object.hasOwn(INVOCATIONS, task)) return (await import('./tasks.ts')).runTask(task, args);

  const { hasDependencies, isBuildCurrent } = await import('./staleness.js');
  if (!hasDependencies() || !isBuildCurrent()) await buildCheckout();

  // npm runs scripts in the package, but a path in the arguments means where the person stands.
  if (process.env.npm_lifecycle_event && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
  await startProgram(INVOCATIONS[task]);
});
