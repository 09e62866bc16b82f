import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import {
  expandHome,
  JeevesError,
  makePrivateFolder,
  PACKAGE_ROOT,
  systemClock as clock,
} from '../../habitat/internal.ts';
import type { Cli } from '../cli/cli.ts';
import { logConnections } from './connection-log.ts';
import { coverageGates } from './coverage.ts';
import { checkConnections, checkLeftovers, checkOwner, observeOwner } from './left-alone.ts';
import { readManifest } from './manifest.ts';
import { bareEnvironment, ownersModel, ownersServices } from './plans.ts';
import { runSuites } from './pool.ts';
import { suiteLines, summarise, summaryLine, writeReport } from './report.ts';
import type { CheckResult, Surface } from './results.ts';
import { selectSuites, SUITES } from './suites.ts';

export interface SelftestOptions {
  ciSafe?: boolean;
  llm?: boolean;
  live?: boolean;
  suite?: string[];
  jobs?: number;
  sequential?: boolean;
  listSuites?: boolean;
  out?: string;
}

const MOST_JOBS_BY_DEFAULT = 4;

/** `jeeves selftest`. Gives the exit code. */
export async function runSelftest(cli: Cli, options: SelftestOptions): Promise<number> {
  if (options.listSuites) {
    for (const [name, about] of Object.entries(SUITES)) cli.print(`${name.padEnd(13)}${about}`);
    return 0;
  }

  refuseConflicts(options);
  const names = selectSuites(options.suite);
  const out = reportFolder(options.out, cli.workspace.home);
  const startedAt = new Date(clock.now()).toISOString();
  const start = clock.monotonic();

  // A short name, because the path of a bridge's socket has to fit in about 100 bytes.
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'jst-')));
  const checks = await runChecks(names, root, options, cli).finally(() =>
    rmSync(root, { recursive: true, force: true, maxRetries: 3 }),
  );

  const { ciSafe = false, llm = false, live = false } = options;
  const summary = summarise(checks);
  writeReport(out, {
    version: readManifest().version,
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    startedAt,
    durationMs: Math.round(clock.monotonic() - start),
    flags: { ciSafe, llm, live },
    summary,
    checks,
  });

  cli.print(`Reports: ${join(out, 'report.md')} and report.json`);
  cli.print(summaryLine(summary));
  return summary.failed > 0 ? 1 : 0;
}

async function runChecks(
  names: string[],
  root: string,
  options: SelftestOptions,
  cli: Cli,
): Promise<CheckResult[]> {
  const { workspace, signal } = cli;
  const print = (results: CheckResult[]): void => cli.print(suiteLines(results).join('\n'));
  const shared = {
    ciSafe: options.ciSafe ?? false,
    llm: options.llm ? ownersModel(workspace, cli.flags) : undefined,
    live: options.live ? ownersServices(workspace) : undefined,
  };
  const mask = <T>(value: T): T => workspace.masker.value(value);

  const owner = await observeOwner(workspace);
  const connections = logConnections(root);
  const usual = Math.min(MOST_JOBS_BY_DEFAULT, availableParallelism() + 1);
  const jobs = options.sequential ? 1 : (options.jobs ?? usual);
  cli.say(`Running ${names.join(', ')}: ${Math.min(jobs, names.length)} at a time.\n`);

  const plans = names.map((name) => ({ ...shared, name, folder: join(root, name) }));
  const outcomes = await runSuites(plans, {
    entry: join(PACKAGE_ROOT, 'dist/selftest-suite.js'),
    env: { ...bareEnvironment(workspace, root), ...connections.env },
    jobs,
    clock,
    signal,
    onSuite: ({ results }) => print(mask(results)),
  });

  const results = mask(outcomes.flatMap((outcome) => outcome.results));
  const surface = Object.assign({}, ...outcomes.map((outcome) => outcome.surface)) as Surface;
  const gates = coverageGates(surface, results, {
    everySuiteRan: names.length === selectSuites().length,
  });
  print(gates);

  const isolation = [
    ...(options.llm || options.live ? [] : [checkConnections(connections.logPath)]),
    await checkLeftovers(root, clock),
    ...checkOwner(workspace, owner),
  ];
  print(isolation);
  return [...results, ...gates, ...isolation];
}

function refuseConflicts({ ciSafe, llm, live, jobs, sequential }: SelftestOptions): void {
  if (ciSafe && (llm || live)) {
    const message = '--ci-safe contacts no outside service, so it cannot go with --llm or --live.';
    throw new JeevesError('INVALID_INPUT', message);
  }
  if (sequential && jobs !== undefined && jobs > 1) {
    throw new JeevesError('INVALID_INPUT', 'Give either --sequential or --jobs.');
  }
}

/** Made at the start, so that a folder which cannot be written costs no run. */
function reportFolder(given: string | undefined, home: string): string {
  if (!given) return mkdtempSync(join(tmpdir(), 'jeeves-selftest-'));

  const folder = resolve(expandHome(given, home));
  makePrivateFolder(folder);
  return folder;
}
