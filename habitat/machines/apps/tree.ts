import { posix } from 'node:path';
import type { ProcessInfo, ProcessList } from './table.ts';

const LOG_FILE = /\.(?:log|out|err)$|_log$|\/logs?\/(?:[^/]+\/)*[^/]+\.(?:jsonl|ndjson|json|txt)$/;
/** Databases write files that are named like logs: LevelDB's 000003.log. npm keeps one of its own. */
const NO_LOG = /\/\d+\.log$|\/_logs\/[^/]+-debug-\d+\.log$/;

/** A machine's processes, with who started whom. */
export class Tree {
  readonly all: ProcessInfo[];
  readonly list: ProcessList;

  readonly #byPid: Map<number, ProcessInfo>;
  readonly #byParent: Map<number, ProcessInfo[]>;

  constructor(list: ProcessList) {
    this.list = list;
    this.all = list.processes;
    this.#byPid = new Map(this.all.map((one) => [one.pid, one]));
    this.#byParent = Map.groupBy(this.all, ({ parent }) => parent);
  }

  get(pid: number): ProcessInfo | undefined {
    return this.#byPid.get(pid);
  }

  /** The nearest first. A list is not taken in one instant, so it can hold a circle. */
  above(process: ProcessInfo): ProcessInfo[] {
    const line = new Set([process]);
    for (const one of line) line.add(this.get(one.parent) ?? one);
    return [...line].slice(1);
  }

  /** These processes and all that they started, parents before their children. */
  families(pids: number[]): ProcessInfo[] {
    const family = new Set(pids.flatMap((pid) => this.get(pid) ?? []));
    for (const { pid } of family)
      for (const child of this.#byParent.get(pid) ?? []) family.add(child);
    return [...family];
  }
}

/** Its program's name, from a path, a title or a login shell's `-bash`. */
export function programOf({ args: [first = ''], program }: ProcessInfo): string {
  const path = first === program ? first : (first.split(' ')[0] ?? '');
  return posix.basename(path).replace(/^-|:$/g, '');
}

/** Whether a stream leads to a file that is still there, and not to a pipe or a terminal. */
export function isFile(target: string): boolean {
  return /^\/(?!dev\/(?!shm\/)|proc\/|memfd:)/.test(target) && !target.endsWith(' (deleted)');
}

export function logsOf(family: ProcessInfo[]): string[] {
  const redirected = family.flatMap(({ streams: [, out = '', errors = ''] = [] }) => [errors, out]);
  const opened = family
    .flatMap(({ files = [] }) => files)
    .filter((path) => LOG_FILE.test(path) && !NO_LOG.test(path));
  return [...new Set([...redirected, ...opened])].filter(isFile);
}

export function addressesOf(family: ProcessInfo[]): string[] {
  return [...new Set(family.flatMap(({ addresses = [] }) => addresses))];
}

/** Its working folder, the paths among its arguments, and its program. */
export function pathsOf({ folder, args, program }: ProcessInfo): string[] {
  const named = args.flatMap((arg) => arg.split(/[ =]/)).filter((word) => word.startsWith('/'));
  // An interpreter, or a tool in a project's own environment, says least about what it runs.
  const paths = [folder, ...named.slice(1, 5), named[0], program?.replace(/ \(deleted\)$/, '')];
  return paths.filter((path) => path !== undefined).filter((path) => /^\/./.test(path));
}
