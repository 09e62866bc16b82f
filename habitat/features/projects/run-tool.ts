// A project's configured commands, run where it lives: on this machine or behind its remote bridge.
import * as z from 'zod';
import { defineTool, type ToolDefinition } from '../../core/agent/tool.ts';
import { MINUTE } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { findNamed } from '../../core/base/typing.ts';
import type { Projects } from '../../core/workspace/projects.ts';
import type { Project } from '../../core/workspace/config.ts';
import { runInSource, type CommandOutcome } from '../../machines/commands.ts';
import type { Machines } from '../../machines/machines.ts';

const TIMEOUT_MS = 10 * MINUTE;

export interface NamedCommand {
  name: string;
  command: string;
}

/** An exact name comes first, but case does not count, because phones capitalise words. */
export function findCommand({ commands = {} }: Project, typed: string): NamedCommand | undefined {
  const all = Object.entries(commands).map(([name, command]) => ({ name, command }));
  return findNamed(typed, all, ({ name }) => name);
}

export async function runProjectCommand(
  machines: Machines,
  project: Project,
  command: string,
  call: { signal: AbortSignal },
): Promise<CommandOutcome> {
  return runInSource(await machines.filesOf(project), { command, timeout: TIMEOUT_MS }, call);
}

export function agentRunTool(projects: Projects, machines: Machines): ToolDefinition {
  const resolve = ({ agentId, name }: { agentId: string; name: string }) => {
    const project = projects.get(agentId);
    const found = findCommand(project, name);
    if (found) return { project, ...found };

    const names = Object.keys(project.commands ?? {}).join(', ') || 'none';
    const message = `${project.id} has no command "${name}". It has: ${names}.`;
    throw new JeevesError('COMMAND_NOT_FOUND', message);
  };

  return defineTool({
    name: 'agent_run',
    description: "Run one of a project's named commands, such as restart, live. Needs approval.",
    input: z.object({ agentId: z.string(), name: z.string() }),
    audience: 'both',
    repeatable: false,
    available: (projectId) =>
      projects.list().some(({ id, commands }) => commands && (projectId ?? id) === id),
    activity: ({ agentId, name }) => `Running ${name} of ${agentId}`,
    gate(input) {
      const { project, name, command } = resolve(input);
      const machine = machines.of(project).name;
      const summary = `Run ${name} of ${project.id} in ${project.projectPath} on ${machine}`;
      return { summary, detail: command, language: 'sh' };
    },
    async run(input, call) {
      const { project, name, command } = resolve(input);
      return {
        agentId: project.id,
        name,
        ...(await runProjectCommand(machines, project, command, call)),
      };
    },
  });
}
