// The kernel's part of the memory cap. The bridge ends a command that passes the cap, but it only
// looks now and then. Where systemd gives the user a cgroup, a hard limit is set a little higher.
import { totalmem } from 'node:os';
import { SECOND } from '../../../core/base/clock.ts';
import { readTextFile } from '../../../core/base/files.ts';
import { findProgram, runProcess, type Environment } from '../../../core/base/processes.ts';

/** This leaves room for the bridge, and lets it act first, since it ends only the command at fault. */
const MARGIN_BYTES = 256 * 1024 ** 2;
const BUS_VARIABLES = ['XDG_RUNTIME_DIR', 'DBUS_SESSION_BUS_ADDRESS'];

/** Starts a program in a cgroup of its own. */
export interface MemoryScope {
  /** The program and the arguments that go before the real ones. */
  prefix(capBytes: number): string[];
  env: Environment;
}

/** Half of this machine's memory, or of what Jeeves's own container may use. */
export function defaultMemoryCap(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2);
}

/** Undefined when there is no user bus, or when the limit would not really bind. */
export async function probeMemoryScope(hostEnv: Environment): Promise<MemoryScope | undefined> {
  const program = findProgram('systemd-run', hostEnv);
  const names = BUS_VARIABLES.filter((name) => hostEnv[name]);
  if (!program || names.length === 0) return undefined;

  const env = Object.fromEntries(names.map((name) => [name, hostEnv[name]]));
  const prefix = (capBytes: number): string[] =>
    [
      [program, '--user', '--scope', '--quiet', '--collect'],
      ['-p', `MemoryMax=${capBytes + MARGIN_BYTES}`, '-p', 'MemorySwapMax=0'],
      ['-p', 'OOMPolicy=continue'],
      ['--', '/usr/bin/env', ...names.map((name) => `--unset=${name}`)],
    ].flat();

  const readLimit = 'cat "/sys/fs/cgroup`sed -n s/^0:://p /proc/self/cgroup`/memory.max"';
  const trial = [...prefix(0).slice(1), '/bin/sh', '-c', readLimit];
  const { stdout } = await runProcess(program, trial, { env, timeoutMs: 10 * SECOND });
  return Number(stdout) === MARGIN_BYTES ? { prefix, env } : undefined;
}

/** How many processes the kernel has ended for want of memory in a process's cgroup. */
export function countKernelKills(pid: number | undefined): number {
  const cgroup = /^0::(.*)/m.exec(readTextFile(`/proc/${pid}/cgroup`) ?? '')?.[1];
  const events = cgroup && readTextFile(`/sys/fs/cgroup${cgroup}/memory.events`);
  return Number(/^oom_kill (\d+)/m.exec(events ?? '')?.[1] ?? 0);
}
