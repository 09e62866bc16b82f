// Who is running, as far as the system will say: /proc on Linux, and ps and lsof elsewhere.
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { codeOf, isInside, realPathOf, runProcess } from '../../habitat/internal.ts';

const HAS_PROC = existsSync('/proc/self/fd');

/** The other processes that have a file in the folder open, as a running bot has its queue. */
export async function processesUsing(folder: string): Promise<number[]> {
  if (!existsSync(folder)) return [];
  if (!HAS_PROC) return othersIn(await outputOf('lsof', ['-t', '+D', folder]));

  const real = realPathOf(folder);
  const isOpenThere = (link: string): boolean =>
    unlessGone(() => readlinkSync(link).startsWith('/') && isInside(real, readlinkSync(link)));
  return othersIn(readdirSync('/proc')).filter((pid) =>
    unlessGone(() =>
      readdirSync(`/proc/${pid}/fd`).some((fd) => isOpenThere(`/proc/${pid}/fd/${fd}`)),
    ),
  );
}

/** The other processes whose command line or environment names a folder. */
export async function processesNaming(folder: string): Promise<number[]> {
  if (!HAS_PROC) {
    const lines = await outputOf('ps', ['-axwwE', '-o', 'pid=,command=']);
    return othersIn(lines.filter((line) => line.includes(folder)));
  }

  return othersIn(readdirSync('/proc')).filter((pid) =>
    ['cmdline', 'environ'].some((part) =>
      unlessGone(() => readFileSync(`/proc/${pid}/${part}`).includes(folder)),
    ),
  );
}

export function isRunning(pid: number): boolean {
  // A process that has ended stays listed until its parent has asked how.
  if (HAS_PROC) return unlessGone(() => !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

function othersIn(lines: string[]): number[] {
  return lines.map((line) => Number.parseInt(line)).filter((pid) => pid && pid !== process.pid);
}

async function outputOf(program: string, args: string[]): Promise<string[]> {
  const env = { PATH: '/usr/bin:/bin:/usr/sbin:/sbin' };
  const { stdout } = await runProcess(program, args, { env, maxOutputBytes: 64 * 1024 * 1024 });
  return stdout.split('\n');
}

/** A process can end while it is looked at, and another user's cannot be looked at. */
function unlessGone(test: () => boolean): boolean {
  try {
    return test();
  } catch {
    return false;
  }
}
