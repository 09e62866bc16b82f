// What Docker's answer means.
import { shellQuote } from '../../core/base/processes.ts';
import { endingOfCode, type Ending, type Sighting } from './app.ts';
import type { ManagerAnswer, ProcessInfo } from './table.ts';
import { programOf, type Tree } from './tree.ts';

interface Container {
  name: string;
  status: string;
  pid: number;
  exitCode: number;
  outOfMemory: boolean;
  restarts: number;
  /** Compose's labels: the folder of its file, and whether it came from `compose run`. */
  folder: string | null;
  oneOff: string | null;
  mounts: { Type: string; Source: string }[] | null;
  ports: Record<string, { HostIp: string; HostPort: string }[] | null> | null;
}

/** The engine itself, or the virtual machine that holds it on a Mac. */
const ENGINE = /^(?:dockerd|rootlesskit|com\.docker\.backend|limactl|OrbStack)$/;

export function isDockerEngine(process: ProcessInfo): boolean {
  return ENGINE.test(programOf(process));
}

export function dockerApps({ records, exits }: ManagerAnswer, tree: Tree): Sighting[] {
  const isOutOfSight = !tree.all.some((one) => programOf(one) === 'dockerd');
  const containers = records.map((record) => JSON.parse(record) as Container);
  return containers
    .filter(({ oneOff }) => oneOff !== 'True')
    .map((container) => {
      const { status, pid, restarts, folder, mounts, ports } = container;
      const name = container.name.replace(/^\//, '');
      const bound = (mounts ?? [])
        .filter(({ Type }) => Type === 'bind')
        .map(({ Source }) => Source);
      const published = Object.entries(ports ?? {}).flatMap(
        ([port, on]) => (port.endsWith('/tcp') && on) || [],
      );

      return {
        manager: 'docker',
        name,
        pids: status === 'running' ? [pid] : [],
        restarts,
        ending: endingOf(
          container,
          exits.filter((line) => line.startsWith(`${name} `)),
        ),
        paths: folder ? [folder] : bound,
        logs: [],
        hasManagerLog: true,
        restart: `docker restart ${shellQuote(name)}`,
        isOutOfSight,
        addresses: published.map(({ HostIp, HostPort }) =>
          HostIp.includes(':') ? `[${HostIp}]:${HostPort}` : `${HostIp}:${HostPort}`,
        ),
      };
    });
}

/** A container that runs again has forgotten how it ended. The engine's events have not. */
function endingOf(
  { status, exitCode, outOfMemory }: Container,
  events: string[],
): Ending | undefined {
  const at = events.findLastIndex((line) => line.split(' ')[1] === 'die');
  if (status === 'running' && at < 0) return undefined;

  const before = events[at - 1]?.split(' ')[1];
  const code = status === 'running' ? Number(events[at]?.split(' ')[2]) : exitCode;
  return {
    ...endingOfCode(code),
    ...((outOfMemory || before === 'oom') && { outOfMemory: 'certain' }),
    ...(before === 'kill' && { wasAsked: true }),
  };
}
