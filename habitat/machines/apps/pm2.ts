// What pm2's answer means.
import { posix } from 'node:path';
import { shellQuote } from '../../core/base/processes.ts';
import { endingOfCode, type Ending, type Sighting } from './app.ts';
import type { ManagerAnswer, ProcessInfo } from './table.ts';
import { addressesOf, isFile, logsOf, type Tree } from './tree.ts';

interface Instance {
  name: string;
  pid?: number | null;
  pm_id: number | string;
  status: string;
  pm_cwd?: string;
  pm_exec_path?: string;
  pm_out_log_path?: string;
  pm_err_log_path?: string;
  restart_time?: number;
  pmx_module?: boolean;
}

const EXIT = /^App \[(.*):(?:_old_)?(\d+)\] exited with code \[(\w+)\] via signal \[(\w+)\]/;

/** The PM2_HOME of a process that is a pm2 daemon. A long one is cut off in its title. */
export function pm2HomeOf({ args, streams = [] }: ProcessInfo): string | undefined {
  const [, home] = /^PM2 v\S+ God Daemon \((.*?)\)?$/.exec(args.join(' ').trim()) ?? [];
  return home && (/^(\/.*)\/pm2\.log$/.exec(streams[1] ?? '')?.[1] ?? home);
}

export function pm2Apps(home: string, { records, exits }: ManagerAnswer, tree: Tree): Sighting[] {
  const all = records.map((record) => JSON.parse(record) as Instance);
  const current = all.filter((one) => !one.pmx_module && !String(one.pm_id).startsWith('_old_'));

  return [...Map.groupBy(current, ({ name }) => name)].map(([name, instances]) => {
    const pids = instances.flatMap(({ pid, status }) => (status === 'online' && pid) || []);
    const family = tree.families(pids);
    const logs = instances.flatMap((one) => [one.pm_err_log_path ?? '', one.pm_out_log_path ?? '']);
    const isGivenUp = instances.some(({ status }) => status === 'errored');
    // In cluster mode the daemon listens for its apps. With several, nothing tells whose port is whose.
    const daemon = tree.get(family[0]?.parent ?? 0);
    const listeners =
      addressesOf(family).length > 0 || !daemon ? family : clusterOf(daemon, family, tree);

    return {
      manager: 'pm2',
      name,
      home,
      pids,
      instances: instances.length,
      restarts: instances.reduce((sum, { restart_time = 0 }) => sum + restart_time, 0),
      ending: { ...lastEnding(name, exits), ...(isGivenUp && { isGivenUp }) },
      paths: instances.flatMap((one) => [one.pm_exec_path ?? [], one.pm_cwd ?? []].flat()),
      // The daemon's own log is what a clustered app has for its streams.
      logs: [...new Set([...logs.filter(isFile), ...logsOf(family)])].filter(
        (path) => path !== `${home}/pm2.log`,
      ),
      addresses: addressesOf(listeners),
      restart: restartOf(name, home, tree),
    };
  });
}

/** Under nvm, pm2 lies beside the Node that runs it, and on no service's PATH. */
function restartOf(name: string, home: string, tree: Tree): string | undefined {
  // pm2 would read these names as every app, as another's number, or as an option.
  if (/^(?:all|\d+|-.*)$/.test(name)) return undefined;
  const beside = posix.dirname(
    tree.all.find((one) => pm2HomeOf(one) === home)?.program ?? '/usr/bin/node',
  );
  const path = /^\/usr(?:\/local)?\/bin$/.test(beside) ? '' : `PATH="$PATH":${shellQuote(beside)} `;
  return `${path}PM2_HOME=${shellQuote(home)} pm2 restart ${shellQuote(name)}`;
}

/** The daemon, if these are its only clustered processes. Those alone share its stdout. */
function clusterOf(daemon: ProcessInfo, family: ProcessInfo[], tree: Tree): ProcessInfo[] {
  const clustered = tree.all.filter(
    ({ parent, streams }) => parent === daemon.pid && streams?.[1] === daemon.streams?.[1],
  );
  return clustered.length > 0 && clustered.every((one) => family.includes(one)) ? [daemon] : [];
}

/** From the daemon's log, since its list keeps a code and no signal. */
function lastEnding(name: string, lines: string[]): Ending | undefined {
  let last: Ending | undefined;
  const causes = new Map<string, Ending>();

  for (const line of lines) {
    const [, over] = /^Process (\d+) restarted because/.exec(line) ?? [];
    if (over) causes.set(over, { outOfMemory: 'certain' });
    const [, stopped] = /^Stopping app:.* id:(?:_old_)?(\d+)$/.exec(line) ?? [];
    if (stopped && !causes.has(stopped)) causes.set(stopped, { wasAsked: true });

    const [, app, id = '', code, signal] = EXIT.exec(line) ?? [];
    if (app === name) {
      // pm2 writes SIGINT where there was no signal.
      const plain = signal === 'SIGINT' ? endingOfCode(Number(code) || 0) : { signal };
      last = causes.get(id) ?? (line.includes(':_old_') ? { wasAsked: true } : plain);
    }
    causes.delete(id);
  }
  return last;
}
