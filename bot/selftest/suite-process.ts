// The process in which one suite runs: dist/selftest-suite.js. The runner sends it a plan, and gets
// each result as soon as it is known, so that a crash loses none of them.
import { once } from 'node:events';
import type { SuiteMessage } from './results.ts';
import { Suite, type SuitePlan } from './suite.ts';
import { SUITES } from './suites.ts';

const send = (message: SuiteMessage): Promise<unknown> =>
  new Promise((resolve) => process.send?.(message, resolve));

const [plan] = (await once(process, 'message')) as [SuitePlan];
const suite = new Suite(plan, (message) => void send(message));

// The runner disconnects to stop a suite. If the runner is killed, the effect is the same.
process.once('disconnect', () => void suite.end().finally(() => process.exit(1)));

try {
  const definition = SUITES.find(({ name }) => name === plan.name);
  if (!definition) throw new Error(`There is no suite "${plan.name}".`);
  await (await definition.load()).run(suite);
} finally {
  await suite.end();
}
await send({ finished: true });
process.exit(0);
