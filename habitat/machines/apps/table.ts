// The raw facts about what runs on a machine. This machine and the bridge collect the same ones,
// and `find.ts` alone says what they mean. None of them is a process's environment.

import type { Vitals, VitalsQuery } from '../vitals.ts';

export interface ProcessTable {
  /** Ports and open files cost more to collect, so only a `detailed` list has them. */
  list(options: { detailed: boolean; under?: string[] }): Promise<ProcessList>;
  /** The cheap look of every round, which starts no process. */
  pulse(pids: number[]): Promise<Pulse>;
  /** Throws when the manager does not answer. It never starts one that is not running. */
  ask(question: Question): Promise<ManagerAnswer>;
  /** Where each path leads. It is null for one that Jeeves may not use. */
  locate(paths: string[]): Promise<(Place | null)[]>;
  /** How full its disks and its memory are. */
  vitals(query: VitalsQuery): Promise<Vitals>;
  /** The status with which a URL on the machine's own loopback answers. Throws without one. */
  statusOf(url: string, timeoutMs: number): Promise<number>;
}

export interface ProcessList {
  /** Without the kernel's own, and without those inside containers and sandboxes. */
  processes: ProcessInfo[];
  /** The process that looked, and its user. */
  self: number;
  isRoot: boolean;
  /** Whether the system hides other users' processes altogether. */
  hidesOthers?: boolean;
}

export interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  /** Whether it belongs to the user who looked. */
  isOwn: boolean;
  ageSeconds: number;
  /** What it has in memory, shared pages included. */
  memoryBytes: number;
  /** Unmasked. A program that has set its own title has that in their place. */
  args: string[];
  /** Its executable and its working folder. Unset when the user may not see them. */
  program?: string;
  folder?: string;
  /** The path of its control group, which names its systemd unit. Unset when it is ours too. */
  cgroup?: string;
  /** Where stdin, stdout and stderr lead: a path, or such as `pipe:[123]`. */
  streams?: string[];
  /** The other files that it has open for writing. */
  files?: string[];
  /** The TCP addresses that it listens on, such as `0.0.0.0:3000` and `[::1]:80`. */
  addresses?: string[];
}

export interface Pulse {
  gone: number[];
  /** How many processes the kernel has killed for lack of memory since it started. */
  memoryKills: number;
  /** Changes when the machine starts anew, after which a process id means something else. */
  boot: string;
}

export type Question =
  | { manager: 'pm2'; home: string }
  | { manager: 'systemd'; units: string[]; user: boolean; aboutTimers?: boolean }
  | { manager: 'docker' };

export interface ManagerAnswer {
  /** One for each process, unit or container, with only the fields that were asked for. */
  records: string[];
  /** The manager's latest lines about how its apps ended. */
  exits: string[];
}

export interface Place {
  /** With links followed. */
  path: string;
  /** The top of the git checkout that it lies in. */
  checkout?: string;
}
