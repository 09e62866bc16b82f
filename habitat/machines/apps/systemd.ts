// What systemd's answer means.
import { shellQuote } from '../../core/base/processes.ts';
import { signalNamed, type Ending, type Sighting } from './app.ts';
import type { ManagerAnswer, ProcessInfo } from './table.ts';
import { addressesOf, isFile, logsOf, pathsOf, type Tree } from './tree.ts';

const EXITED = '1';

/** The service that a process belongs to. A login session or a desktop's scope is none. */
export function unitOf({
  cgroup = '',
  isOwn,
}: ProcessInfo): { name: string; user: boolean } | undefined {
  const name = cgroup.split('/').findLast((part) => /\.(?:service|scope)$/.test(part));
  const user = /\/user@\d+\.service\//.test(cgroup);
  return name?.endsWith('.service') && (isOwn || !user) ? { name, user } : undefined;
}

/** One unit's part of what `systemctl show` prints. */
export function propertiesOf(record: string): Record<string, string | undefined> {
  return Object.fromEntries(
    [...record.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]),
  );
}

export function systemdApps(user: boolean, { records }: ManagerAnswer, tree: Tree): Sighting[] {
  const systemctl = user ? 'systemctl --user' : `${tree.list.isRoot ? '' : 'sudo -n '}systemctl`;
  return records.flatMap((record): Sighting | [] => {
    const unit = propertiesOf(record);
    // A job that a timer runs is meant to end.
    const isJob = unit.Type === 'oneshot' || /\.timer\b/.test(unit.TriggeredBy ?? '');
    if (!unit.Id || unit.LoadState === 'not-found' || isJob) return [];

    const runs = /^(?:active|reloading)$/.test(unit.ActiveState ?? '');
    const members = tree.all.filter(
      (one) => unitOf(one)?.name === unit.Id && unitOf(one)?.user === user,
    );
    // A service that forks may have no main process that systemd knows of.
    const pid = Number(unit.MainPID) || members[0]?.pid;
    const main = tree.get(pid ?? 0);
    // The mark before a folder says that it may be missing, or that it is only the user's home.
    const folder = unit.WorkingDirectory?.replace(/^-/, '') ?? '';

    return {
      manager: 'systemd',
      name: unit.Id,
      user: user || undefined,
      pids: runs && pid ? [pid] : [],
      restarts: Number(unit.NRestarts ?? 0),
      ending: endingOf(unit),
      paths: [...(folder.startsWith('/') ? [folder] : []), ...(main ? pathsOf(main) : [])],
      logs: logsOf(members),
      hasManagerLog: !main?.streams?.slice(1).every(isFile),
      addresses: addressesOf(members),
      restart: `${systemctl} restart ${shellQuote(unit.Id)}`,
      isOutOfSight: !main,
    };
  });
}

function endingOf(unit: Record<string, string | undefined>): Ending | undefined {
  const { ActiveState, Result, ExecMainCode = '0', ExecMainStatus } = unit;
  // A unit that runs again has forgotten how it ended. The journal has not.
  if (ExecMainCode === '0') return undefined;
  const status = Number(ExecMainStatus);
  return {
    ...(ExecMainCode === EXITED ? { code: status } : { signal: signalNamed(status) }),
    ...(Result === 'oom-kill' && { outOfMemory: 'certain' }),
    // At its start limit, a unit mostly keeps the result of its last failure.
    ...(ActiveState === 'failed' &&
      (Result === 'start-limit-hit' || Number(unit.NRestarts) > 0) && { isGivenUp: true }),
    ...(ActiveState === 'inactive' && status === 15 && { wasAsked: true }),
  };
}

/** How a unit last ended, by what systemd wrote among its lines in the journal. */
export function endingInJournal(lines: string[]): Ending | undefined {
  const at = lines.findLastIndex((line) => /systemd\[\d+\]: \S+: Main process exited/.test(line));
  const [, how, status] = /code=(\w+), status=(\d+)/.exec(lines[at] ?? '') ?? [];
  if (!how) return undefined;

  const lacksMemory = lines.slice(at).some((line) => line.includes("with result 'oom-kill'"));
  return {
    ...(how === 'exited' ? { code: Number(status) } : { signal: signalNamed(Number(status)) }),
    ...(lacksMemory && { outOfMemory: 'certain' }),
  };
}
