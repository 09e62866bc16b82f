// A command that runs live on a machine, and not in a sandbox. The caller sees to its approval.
import type { Project } from '../../core/workspace/config.ts';
import { runInSource, type CommandInput, type CommandOutcome } from '../../machines/commands.ts';
import type { Machine } from '../../machines/machine.ts';
import type { Machines } from '../../machines/machines.ts';
import type { Incidents } from '../incidents/index.ts';
import type { Timeline } from '../timeline/index.ts';

export interface LiveServices {
  machines: Machines;
  incidents: Incidents;
  timeline: Timeline;
}

export interface Place {
  machine: Machine;
  folder: string;
  /** The project whose folder it is. */
  project?: Project;
}

/** A command that says so takes the app down for a moment. During any other, an outage is news. */
const RESTARTS = /re(?:start|load|boot)|deploy|roll-?back|bounce|\b(?:start|up|HUP|SIGHUP)\b/i;

export function placeOf(machines: Machines, project: Project): Place {
  const machine = machines.of(project);
  return { machine, folder: machine.expand(project.projectPath), project };
}

/** Throws when the machine's mode forbids the command, or without one, a write. */
export async function refuseLive({ machine, folder }: Place, command?: string): Promise<void> {
  const refusal = await machine.refusalOf({ command, folder });
  if (refusal) throw refusal;
}

/** `name` is set for one of the project's `commands`, and `key` names this run in the timeline. */
export async function runLive(
  { incidents, machines, timeline }: LiveServices,
  place: Place,
  { name, ...input }: CommandInput & { name?: string },
  call: { key: string; signal: AbortSignal; conversation?: string },
): Promise<CommandOutcome> {
  const { machine, folder, project } = place;
  const { command } = input;
  await refuseLive(place, command);
  const files = await (project ? machines.filesOf(project) : machine.open(folder));
  // A folder that is out of reach fails here, before the timeline says that anything ran.
  await files.stat('.');

  const entry = {
    key: call.key,
    subject: project ? { project: project.id } : { machine: machine.id },
    what: name ?? command,
    // The words of a one-off command come from its conversation, and are as private as that is.
    conversation: name ? undefined : (call.conversation ?? 'owner'),
  };
  const run = (): Promise<CommandOutcome> =>
    timeline.recordCommand(entry, () => runInSource(files, input, call));
  const isRestart = project && RESTARTS.test(`${name ?? ''} ${command}`);
  return isRestart ? incidents.restarts.during(project.id, run) : run();
}
