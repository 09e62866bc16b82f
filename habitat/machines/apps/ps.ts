// The processes of a machine without /proc, such as a Mac, from `ps` and `lsof`.
import { codeOf, JeevesError } from '../../core/base/errors.ts';
import { runProcess, type Environment } from '../../core/base/processes.ts';
import type { Scope } from './proc.ts';
import type { ProcessInfo, ProcessList, Pulse } from './table.ts';

const COLUMNS = ['pid', 'ppid', 'pgid', 'uid', 'etime', 'rss', 'stat', 'command'];
const ROW = /^ *(\d+) +(\d+) +(\d+) +(-?\d+) +([\d:-]+) +(\S+) +([^Z\s]\S*) +(.+)$/gm;
/** On a Mac, `ps` runs on into the environment of a program that has set its own title. */
const FIRST_VARIABLE = / [A-Z_][A-Z\d_]*=.*/;
const LARGEST_OUTPUT = 32 * 1024 * 1024;

/** One open file, by the letters of lsof's fields: descriptor, access, type, name and TCP state. */
type OpenFile = Partial<Record<'f' | 'a' | 't' | 'n' | 'T', string>>;

export async function listFromPs(
  env: Environment,
  isInScope: Scope,
  detailed: boolean,
): Promise<ProcessList> {
  const run = async (program: string, args: string[]): Promise<string> => {
    // Started as a service, Jeeves may lack the folder that lsof is in, and a locale for its names.
    const fuller = { ...env, PATH: `${env.PATH}:/usr/sbin`, LC_ALL: 'en_US.UTF-8' };
    const options = { env: fuller, maxOutputBytes: LARGEST_OUTPUT };
    const { stdout, stderr, timedOut } = await runProcess(program, args, options);
    // The exit code of lsof is 1 whenever any one process has ended meanwhile.
    if (!timedOut && (stdout || !stderr)) return stdout;
    throw new JeevesError('SPAWN_FAILED', `${program} failed: ${stderr.trim() || 'it hung.'}`);
  };
  const lsof = async (...args: string[]): Promise<Map<number, OpenFile[]>> =>
    parseLsof(await run('lsof', ['-nPw', '-Ts', '-FpfatnT', ...args]));

  const uid = process.getuid?.();
  const folders = await lsof('-d', 'cwd');
  const pids = [...folders].flatMap(([pid, files]) => (isInScope(folderOf(files)) ? pid : []));
  if (pids.length === 0) return { processes: [], self: process.pid, isRoot: uid === 0 };

  const opened = await lsof('-a', '-p', pids.join(), ...(detailed ? [] : ['-d', 'cwd,txt,0-2']));
  const which = isInScope(undefined) ? ['-A'] : ['-p', pids.join()];
  const table = await run('ps', [...which, '-ww', ...COLUMNS.flatMap((one) => ['-o', `${one}=`])]);

  const processes = [...table.matchAll(ROW)].map(
    ([, pid, parent, group, user, age = '', memory, , line = '']): ProcessInfo => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      isOwn: Number(user) === uid,
      ageSeconds: secondsOf(age),
      memoryBytes: 1024 * Number(memory),
      args: line.replace(FIRST_VARIABLE, '').trim().split(/ +/),
      ...describeFiles(opened.get(Number(pid)) ?? []),
    }),
  );
  return { processes, self: process.pid, isRoot: uid === 0 };
}

export function pulseFromSignals(pids: number[]): Pulse {
  const isGone = (pid: number): boolean => {
    try {
      // Signal 0 is not sent. It only asks whether the process is there.
      return !process.kill(pid, 0);
    } catch (error) {
      return codeOf(error) === 'ESRCH';
    }
  };
  return { gone: pids.filter(isGone), memoryKills: 0, boot: '' };
}

function parseLsof(output: string): Map<number, OpenFile[]> {
  const byPid = new Map<number, OpenFile[]>();
  let files: OpenFile[] = [];
  for (const line of output.split('\n')) {
    const [letter, value] = [line.charAt(0), line.slice(1)];
    if (letter === 'p') byPid.set(Number(value), (files = []));
    else if (letter === 'f') files.push({ f: value });
    // A socket has a line for its state, and one for each of its queues.
    else if (!line.startsWith('TQ')) Object.assign(files.at(-1) ?? {}, { [letter]: value });
  }
  return byPid;
}

function folderOf(files: OpenFile[]): string | undefined {
  return files.find(({ f, t }) => f === 'cwd' && t === 'DIR')?.n;
}

function describeFiles(files: OpenFile[]): Partial<ProcessInfo> {
  const folder = folderOf(files);
  if (!folder) return {};

  const nameOf = (descriptor: string): string => files.find(({ f }) => f === descriptor)?.n ?? '';
  const written = files.filter(({ f, a, t }) => Number(f) > 2 && t === 'REG' && a !== 'r');
  const listening = files.filter(({ t, T }) => t?.startsWith('IPv') && T === 'ST=LISTEN');
  return {
    folder,
    program: nameOf('txt'),
    streams: ['0', '1', '2'].map(nameOf),
    files: written.map(({ n = '' }) => n),
    addresses: listening.map(({ n = '' }) => n.replace('*', '0.0.0.0')),
  };
}

/** `ps` writes an age as `[[days-]hours:]minutes:seconds`. */
function secondsOf(age: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = age.split(/[:-]/).map(Number).reverse();
  return ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
}
