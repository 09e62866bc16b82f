// `machine_exec`: one command that nobody has named, run live on this machine or another.
import * as z from 'zod';
import { defineTool, type CallContext, type ToolDefinition } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { commandFields, describeCommand } from '../bridges/index.ts';
import { placeOf, refuseLive, runLive, type LiveServices, type Place } from '../projects/index.ts';
import type { Services } from '../services.ts';
import { addressOf } from './registry.ts';

export type ExecServices = LiveServices & Pick<Services, 'projects' | 'workspace'>;

/** A longer command would not be read before it is approved. */
const LONGEST_COMMAND = 3000;

const input = z.object({
  agentId: z.string().optional(),
  machine: z.string().optional(),
  command: z
    .string()
    .trim()
    .min(1)
    .max(LONGEST_COMMAND)
    .refine((command) => !command.includes('\0'), 'it holds a NUL'),
  timeout: commandFields.timeout,
});

export function execTool(services: ExecServices): ToolDefinition {
  return defineTool({
    name: 'machine_exec',
    description:
      "Run a one-off shell command live, in a project's folder or a machine's home. Needs approval.",
    input,
    audience: 'both',
    repeatable: false,
    activity: ({ command }) => describeCommand(command),

    async gate({ command, ...where }, call) {
      const place = findPlace(services, where, call);
      await refuseLive(place, command);
      const { machine, folder, project } = place;
      const address = addressOf(services, machine);
      const on = address ? `${machine.name} (${address})` : machine.name;
      const within = project ? `${folder}, the live folder of ${project.id}` : folder;
      return { summary: `Run once on ${on}, in ${within}`, detail: command, language: 'sh' };
    },

    async run({ command, timeout, ...where }, call) {
      const place = findPlace(services, where, call);
      const outcome = await runLive(services, place, { command, timeout }, call);
      return { machine: place.machine.id, folder: place.folder, ...outcome };
    },
  });
}

function findPlace(
  { machines, projects }: ExecServices,
  { agentId, machine: name }: { agentId?: string; machine?: string },
  call: CallContext,
): Place {
  const id = call.projectId ?? agentId;
  if (id) {
    const place = placeOf(machines, projects.get(id));
    if (!name || machines.find(name)?.id === place.machine.id) return place;
    throw new JeevesError('INVALID_INPUT', `${id} is on ${place.machine.id}. Leave out machine.`);
  }

  const all = machines.list();
  const machine = name ? machines.find(name) : all.length === 1 && machines.local;
  if (!machine) {
    const ids = all.map((one) => one.id).join(', ');
    throw new JeevesError('MACHINE_NOT_FOUND', `Give agentId, or one of these as machine: ${ids}.`);
  }
  // A bridge whose home is not known starts in its own workspace.
  const home = machine.expand('~');
  return { machine, folder: home === '~' ? '.' : home };
}
