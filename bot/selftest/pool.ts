import { fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  clipMiddle,
  killGroup,
  makePrivateFolder,
  messageOf,
  MINUTE,
  SECOND,
  withDeadline,
  type Clock,
  type Environment,
} from '../../habitat/internal.ts';
import { verdict, type CheckResult, type SuiteMessage, type Surface } from './results.ts';
import type { SuitePlan } from './suite.ts';

const TIME_LIMIT = { ms: 20 * MINUTE, message: 'It did not end within 20 min.' };
const CLEAN_UP_MS = 20 * SECOND;

export interface PoolOptions {
  /** The script of a suite's process. */
  entry: string;
  env: Environment;
  jobs: number;
  clock: Clock;
  signal: AbortSignal;
  /** Hears each suite in the order of the plans, as soon as it and those before it have ended. */
  onSuite(outcome: SuiteOutcome): void;
}

export interface SuiteOutcome {
  results: CheckResult[];
  surface: Surface;
}

/** Runs each suite in a process and a folder of its own, `jobs` at a time. */
export async function runSuites(plans: SuitePlan[], options: PoolOptions): Promise<SuiteOutcome[]> {
  const outcomes: SuiteOutcome[] = [];
  const waiting = plans.entries();
  let reported = 0;

  const work = async (): Promise<void> => {
    for (const [index, plan] of waiting) {
      outcomes[index] = await runSuite(plan, options);
      for (let next = outcomes[reported]; next; next = outcomes[++reported]) options.onSuite(next);
    }
  };
  await Promise.all(Array.from({ length: Math.min(options.jobs, plans.length) }, work));
  return outcomes;
}

async function runSuite(plan: SuitePlan, options: PoolOptions): Promise<SuiteOutcome> {
  const outcome: SuiteOutcome = { results: [], surface: {} };
  const problem = options.signal.aborted
    ? 'The run was interrupted before this suite began.'
    : await runToEnd(plan, options, outcome);

  if (problem || outcome.results.length === 0) {
    const detail = problem ?? 'The suite made no check.';
    const remedy = `Run \`jeeves selftest --suite ${plan.name}\` by itself.`;
    outcome.results.push(verdict(plan.name, 'runs to its end', { status: 'fail', detail, remedy }));
  }
  return outcome;
}

/** Fills in `outcome`, and says what kept the suite from finishing, if anything did. */
async function runToEnd(
  plan: SuitePlan,
  { entry, env, clock, signal }: PoolOptions,
  outcome: SuiteOutcome,
): Promise<string | undefined> {
  makePrivateFolder(plan.folder);
  const logPath = join(plan.folder, 'suite.log');
  const log = openSync(logPath, 'w');
  const child = fork(entry, {
    cwd: plan.folder,
    env: { ...env, HOME: plan.folder, JEEVES_APPS_UNDER: plan.folder },
    execArgv: [],
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);

  let finished = false;
  child.on('message', (message: SuiteMessage) => {
    if ('result' in message) outcome.results.push(message.result);
    else if ('surface' in message) Object.assign(outcome.surface, message.surface);
    else finished = true;
  });

  // Keys travel over the channel, where no list of processes shows them.
  child.send(plan, () => {});
  const ended = Promise.all([once(child, 'exit'), once(child, 'disconnect')]);
  const limit = { ...TIME_LIMIT, clock, signal };
  try {
    const [[exitCode, exitSignal]] = await withDeadline(limit, () => ended);
    if (finished) return undefined;
    const output = clipMiddle(readFileSync(logPath, 'utf8').trim(), 2000);
    return `Its process ended early, with ${exitSignal ?? exitCode}.\n${output}`;
  } catch (error) {
    if (child.connected) child.disconnect();
    const cancelKill = clock.after(CLEAN_UP_MS, () => killGroup(child.pid));
    await ended.finally(cancelKill);
    if (finished) return undefined;
    return signal.aborted ? 'The run was interrupted.' : messageOf(error);
  }
}
