// The last checks: the run changed nothing of the owner's, and left nothing of its own behind.
import { existsSync, globSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import {
  PACKAGE_ROOT,
  plural,
  readTextFile,
  SECOND,
  sleep,
  type Clock,
  type Workspace,
} from '../../habitat/internal.ts';
import { isRunning, processesNaming, processesUsing } from './processes.ts';
import { verdict, type CheckResult } from './results.ts';

const SUITE = 'isolation';
const EXIT_WAIT_MS = 5 * SECOND;

/** Loopback, or the path of a unix socket. */
const ON_THIS_MACHINE = /^(127(\.\d+){3}|::1|localhost|\/.+)$/;

/** Where a fault in the self-test could write, besides the folders that are in use. */
const IN_HOME = [
  '{.jeeves,habitats}{,-sessions}',
  '.gitconfig',
  '.config/systemd/user/*{jeeves,habitat}*',
  'Library/LaunchAgents/*{jeeves,habitat}*',
];

type Owner = Pick<Workspace, 'home' | 'workDir' | 'sessionsDir' | 'stateDir'>;

export interface OwnerState {
  /** The owner's running bot and bridges. */
  processes: number[];
  /** A stamp for each path. */
  files: Map<string, string>;
}

export async function observeOwner(owner: Owner): Promise<OwnerState> {
  const processes = await processesUsing(owner.stateDir);
  return { processes, files: stampFiles(owner, processes.length > 0) };
}

/** A bot that is running writes its queue and sessions itself, so those cannot be compared. */
function stampFiles(owner: Owner, isLive: boolean): Map<string, string> {
  const { home, workDir, sessionsDir, stateDir } = owner;
  const under = (folder: string, patterns: string[]): string[] =>
    existsSync(folder) ? globSync(patterns, { cwd: folder }).map((path) => join(folder, path)) : [];
  const twoLevels = ['{*,.*}', '*/{*,.*}'];

  const paths = [
    ...under(home, IN_HOME),
    ...under(PACKAGE_ROOT, ['.env']),
    ...[workDir, sessionsDir].flatMap((folder) => [folder, ...under(folder, twoLevels)]),
  ].filter((path) => !isLive || ![stateDir, sessionsDir].some((own) => path.startsWith(own)));

  return new Map(
    paths.flatMap((path) => {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (!stats) return [];
      return [[path, stats.isDirectory() ? 'folder' : `${stats.size}:${stats.mtimeMs}`] as const];
    }),
  );
}

export function checkOwner(owner: Owner, before: OwnerState): CheckResult[] {
  const isLive = before.processes.length > 0;
  const files = stampFiles(owner, isLive);
  const paths = new Set([...before.files.keys(), ...files.keys()]);
  const changed = [...paths]
    .filter((path) => before.files.get(path) !== files.get(path))
    .map((path) => `${path} has changed.`);
  const ended = before.processes.flatMap((pid) =>
    isRunning(pid) ? [] : `Process ${pid} has ended.`,
  );

  const remedy =
    'If you or your bot did that during the run, run it again. If not, report a fault.';
  const running = `${plural(before.processes.length, 'process', 'processes')} running`;
  const skipped = isLive ? ', without the queue and sessions of the running bot' : '';
  const compared = `${plural(paths.size, 'path')} compared${skipped}`;
  return [
    judge("the owner's processes were left alone", ended, remedy, running),
    judge("the owner's files were left alone", changed, remedy, compared),
  ];
}

/** Whatever still names the run's own folder was started by the run, so it is also ended here. */
export async function checkLeftovers(root: string, clock: Clock): Promise<CheckResult> {
  const deadline = clock.monotonic() + EXIT_WAIT_MS;
  let left = await processesNaming(root);
  while (left.length > 0 && clock.monotonic() < deadline) {
    await sleep(clock, 100);
    left = await processesNaming(root);
  }

  const faults = left.map((pid) => `Process ${pid} was still running, and has been ended.`);
  for (const pid of left.filter(isRunning)) process.kill(pid, 'SIGKILL');
  const remedy = 'Run the suites one by one with --suite to find which, and report a fault.';
  return judge('no process was left behind', faults, remedy);
}

/** `logPath` has a line for each host that a process of the run looked up or connected to. */
export function checkConnections(logPath: string): CheckResult {
  const hosts = (readTextFile(logPath) ?? '').split('\n').filter(Boolean);
  const outside = new Set(hosts.filter((host) => !ON_THIS_MACHINE.test(host)));

  const faults = [...outside].map((host) => `${host} was contacted.`);
  const remedy = 'Give that client the URL of its stand-in.';
  const seen = `${plural(hosts.length, 'connection')} by Node processes, all on this machine`;
  return judge('no outside service was contacted', faults, remedy, seen);
}

function judge(name: string, faults: string[], remedy: string, seen?: string): CheckResult {
  if (faults.length === 0) return verdict(SUITE, name, { status: 'pass', detail: seen });
  return verdict(SUITE, name, { status: 'fail', detail: faults.slice(0, 20).join('\n'), remedy });
}
