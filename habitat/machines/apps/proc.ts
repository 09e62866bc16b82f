// Linux's processes, from /proc. bridge-go/apps.go reads the same facts on another machine.
import { lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import type { ProcessInfo, ProcessList, Pulse } from './table.ts';

const TICKS_A_SECOND = 100;
const LONGEST_COMMAND_LINE = 4096;
const MOST_DESCRIPTORS = 4096;
const LISTENING = '0A';

/** Whether a process with this working folder may be looked at. */
export type Scope = (folder: string | undefined) => boolean;

export function listFromProc(isInScope: Scope, detailed: boolean): ProcessList {
  const uptime = Number.parseFloat(read('uptime'));
  const own = { namespace: link('self/ns/pid'), cgroup: cgroupOf('self'), uid: process.getuid?.() };
  const sockets = detailed ? listeningSockets() : undefined;

  const describe = (pid: string): ProcessInfo | [] => {
    const folder = link(`${pid}/cwd`);
    if (!isInScope(folder)) return [];
    const stat = statOf(pid);
    const line = read(`${pid}/cmdline`).slice(0, LONGEST_COMMAND_LINE).replace(/\0+$/, '');
    if (!stat || !line || (link(`${pid}/ns/pid`) ?? own.namespace) !== own.namespace) return [];

    const cgroup = cgroupOf(pid);
    return {
      pid: Number(pid),
      parent: Number(stat[1]),
      group: Number(stat[2]),
      isOwn: attempt(() => statSync(`/proc/${pid}`).uid) === own.uid,
      ageSeconds: Math.floor(uptime - Number(stat[19]) / TICKS_A_SECOND),
      memoryBytes: 1024 * Number(/^VmRSS:\s+(\d+)/m.exec(read(`${pid}/status`))?.[1] ?? 0),
      args: line.split('\0'),
      cgroup: cgroup === own.cgroup ? undefined : cgroup,
      ...(folder && {
        folder,
        program: link(`${pid}/exe`),
        streams: [0, 1, 2].map((number) => link(`${pid}/fd/${number}`) ?? ''),
        ...(sockets && openedBy(pid, sockets)),
      }),
    };
  };

  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const processes = pids.flatMap(describe);
  return { processes, self: process.pid, isRoot: own.uid === 0, hidesOthers: !pids.includes('1') };
}

export function pulseFromProc(pids: number[]): Pulse {
  const memoryKills = Number(/^oom_kill (\d+)/m.exec(read('vmstat'))?.[1] ?? 0);
  const boot = read('sys/kernel/random/boot_id').slice(0, 8);
  return { gone: pids.filter((pid) => !statOf(String(pid))), memoryKills, boot };
}

/** The fields after a process's name. Undefined once it has ended, even if nobody has reaped it. */
function statOf(pid: string): string[] | undefined {
  const stat = read(`${pid}/stat`);
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return stat && fields[0] !== 'Z' ? fields : undefined;
}

function cgroupOf(pid: string): string | undefined {
  return /^\d+:(?:name=systemd)?:(\/.+)$/m.exec(read(`${pid}/cgroup`))?.[1];
}

function openedBy(pid: string, sockets: Map<string, string>): Partial<ProcessInfo> {
  const files = new Set<string>();
  const addresses = new Set<string>();
  const numbers = attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? [];

  for (const number of numbers.slice(0, MOST_DESCRIPTORS)) {
    const target = link(`${pid}/fd/${number}`) ?? '';
    const address = sockets.get(target);
    if (address) addresses.add(address);
    if (Number(number) <= 2 || !target.startsWith('/')) continue;
    // The link's own mode says how the file was opened.
    const mode = attempt(() => lstatSync(`/proc/${pid}/fd/${number}`).mode) ?? 0;
    if (mode & 0o200) files.add(target);
  }
  return { files: [...files], addresses: [...addresses] };
}

/** Addresses, by what a descriptor of their socket links to. */
function listeningSockets(): Map<string, string> {
  const rows = (read('net/tcp') + read('net/tcp6'))
    .split('\n')
    .map((row) => row.trim().split(/ +/));
  return new Map(
    rows
      .filter((row) => row[3] === LISTENING)
      .map((row) => [`socket:[${row[9]}]`, addressOf(row[1] ?? '')]),
  );
}

/** The kernel writes a host as 32-bit words in the machine's own byte order. */
function addressOf(hex: string): string {
  const [host = '', port = ''] = hex.split(':');
  const bytes = Buffer.from(host, 'hex').swap32();
  const groups = bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:');
  const name = bytes.length === 4 ? bytes.join('.') : new URL(`http://[${groups}]`).host;
  return `${name}:${Number.parseInt(port, 16)}`;
}

const read = (path: string): string => attempt(() => readFileSync(`/proc/${path}`, 'utf8')) ?? '';
const link = (path: string): string | undefined => attempt(() => readlinkSync(`/proc/${path}`));

/** A process may end at any moment, and another user's shows only some of its files. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
