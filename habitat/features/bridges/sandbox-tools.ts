// Reading, editing and running in a sandbox.
import * as z from 'zod';
import { defineTool, type CallContext, type ToolDefinition } from '../../core/agent/tool.ts';
import { MINUTE } from '../../core/base/clock.ts';
import { clip } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Projects } from '../../core/workspace/projects.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { Sandboxes } from '../../sandbox/sandboxes.ts';
import { editInSandbox, readInSandbox, runInSandbox, writeInSandbox } from './sandbox-work.ts';

export const commandFields = {
  command: z.string().min(1),
  timeout: z
    .number()
    .positive()
    .max(60 * MINUTE)
    .optional()
    .describe('ms'),
  cwd: z.string().optional(),
};

export const pageFields = {
  offset: z.number().int().min(0).optional(),
  limit: z.number().int().min(1).optional(),
};

const runFields = { ...commandFields, network: z.boolean().optional() };

/** The tools of an agent that works in one given sandbox, such as a task's. */
export function sandboxTools(
  sandboxes: Sandboxes,
  project: Project,
  sandbox: Sandbox,
): ToolDefinition[] {
  const runBash = defineTool({
    name: 'run_bash',
    description: 'Run a shell command in your working copy. network needs approval.',
    input: z.object(runFields),
    audience: 'project',
    repeatable: false,
    activity: ({ command }) => describeCommand(command),
    gate: (input) => sandboxes.commandApproval(project, withFolder(input), input),
    run: (input, call) => runInSandbox(sandbox, input, call),
  });
  return [runBash, ...fileTools(() => sandbox)];
}

/** `run_bash` for everyone, and the file tools of each sub-agent's own sandbox. */
export function projectSandboxTools(sandboxes: Sandboxes, projects: Projects): ToolDefinition[] {
  const find = (id: string | undefined) => (id ? projects.get(id) : undefined);

  const runBash = defineTool({
    name: 'run_bash',
    description:
      "Run a shell command in a project's sandbox (a clone, never the live checkout), or with no " +
      'agentId in a scratch one. network needs approval.',
    input: z.object({ agentId: z.string().optional(), ...runFields }),
    audience: 'both',
    repeatable: false,
    activity: ({ command }) => describeCommand(command),
    gate: (input) => sandboxes.commandApproval(find(input.agentId), withFolder(input), input),
    run: (input, call) => runInSandbox(sandboxes.of(find(input.agentId)), input, call),
  });

  const tools = [runBash, ...fileTools(({ projectId }) => sandboxes.of(find(projectId)))];
  return tools.map((tool) => ({ ...tool, available: () => sandboxes.mayBeAvailable() }));
}

function fileTools(findSandbox: (call: CallContext) => Sandbox): ToolDefinition[] {
  return [
    defineTool({
      name: 'sandbox_read',
      description: 'Read a text file in your sandbox. offset (from 0) and limit count lines.',
      input: z.object({ path: z.string(), ...pageFields }),
      audience: 'project',
      repeatable: true,
      activity: ({ path }) => `Reading ${path} in the sandbox`,
      run: (input, call) => readInSandbox(findSandbox(call), input, call),
    }),

    defineTool({
      name: 'sandbox_write',
      description: 'Write a whole file in your sandbox.',
      input: z.object({ path: z.string(), content: z.string() }),
      audience: 'project',
      repeatable: false,
      activity: ({ path }) => `Writing ${path} in the sandbox`,
      run: (input, call) => writeInSandbox(findSandbox(call), input, call),
    }),

    defineTool({
      name: 'sandbox_edit',
      description: 'Replace oldText, which must occur exactly once, in a file in your sandbox.',
      input: z.object({ path: z.string(), oldText: z.string().min(1), newText: z.string() }),
      audience: 'project',
      repeatable: false,
      activity: ({ path }) => `Editing ${path} in the sandbox`,
      run: (input, call) => editInSandbox(findSandbox(call), input, call),
    }),
  ];
}

export function describeCommand(command: string): string {
  return `Running ${clip(command.trim().split('\n')[0] ?? '', 60)}`;
}

/** A command as an approval shows it. The folder is part of what will run. */
export function withFolder({ command, cwd }: { command: string; cwd?: string }): string {
  return cwd ? `cd ${JSON.stringify(cwd)}\n${command}` : command;
}
