// The orchestrator's tools for a project's bridge: its remote one if it has one, else its sandbox.
import * as z from 'zod';
import { defineTool, type ToolDefinition } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { waitingOf } from '../../sandbox/context.ts';
import type { AgentContext } from './diagnosis.ts';
import { fileMask } from '../../machines/file-mask.ts';
import { commandFields, describeCommand, pageFields, withFolder } from './sandbox-tools.ts';

const agentId = z.string();
const justProject = z.object({ agentId });
const work = () => import('./sandbox-work.ts');

export function bridgeTools(context: AgentContext): ToolDefinition[] {
  const { bridges, projects } = context;
  const available = (): boolean =>
    bridges.mayHaveSandbox() || projects.list().some(({ remote }) => remote);

  return [...lifecycleTools(context), ...accessTools(context), ...agentTools(context)].map(
    (tool) => ({ available, ...tool }),
  );
}

function lifecycleTools({ bridges, projects }: AgentContext): ToolDefinition[] {
  return [
    defineTool({
      name: 'bridge_start',
      description: "Keep a project's sandbox up at an MCP URL. Other tools start it on demand.",
      input: justProject,
      repeatable: true,
      activity: ({ agentId }) => `Starting the bridge of ${agentId}`,
      async run({ agentId }, call) {
        const project = projects.get(agentId);
        const endpoints = await bridges.endpoints();
        const { mcpUrl, port, notes, wasRunning } = await endpoints.serveDetached(
          project,
          waitingOf(call),
        );
        const status = wasRunning ? 'already_running' : 'running';
        return { bridgeId: project.id, mcpUrl, port, status, ...(notes.length > 0 && { notes }) };
      },
    }),

    defineTool({
      name: 'bridge_stop',
      description: "Stop a project's sandbox. Its files stay.",
      input: justProject,
      repeatable: true,
      async run({ agentId }) {
        const project = projects.get(agentId);
        if (await (await bridges.endpoints()).stop(project)) {
          return { agentId: project.id, status: 'stopped' };
        }
        const remedy = project.remote ? ' Its remote one is stopped on its own machine.' : '';
        throw new JeevesError('BRIDGE_NOT_FOUND', `${project.id} has no bridge here.${remedy}`);
      },
    }),

    defineTool({
      name: 'bridge_list',
      description: 'List the running and remote bridges.',
      input: z.object({}),
      repeatable: true,
      async run() {
        const all = await (await bridges.endpoints()).list(projects.list());
        const found = all.filter(({ status }) => status !== 'stopped');
        return { count: found.length, bridges: found };
      },
    }),
  ];
}

function accessTools({ bridges, machines, projects, workspace }: AgentContext): ToolDefinition[] {
  return [
    defineTool({
      name: 'bridge_ls',
      description: "List a folder through a project's bridge: remote if it has one, else sandbox.",
      input: z.object({ agentId, path: z.string().optional() }),
      repeatable: true,
      async run({ agentId, path = '.' }, call) {
        const project = projects.get(agentId);
        const { listEntries, listInSandbox } = await work();
        if (!project.remote) return listInSandbox(await bridges.sandboxOf(project), path, call);
        return {
          where: 'remote',
          path,
          ...(await listEntries(await machines.filesOf(project), path)),
        };
      },
    }),

    defineTool({
      name: 'bridge_read',
      description: "Read a file through a project's bridge, from line offset.",
      input: z.object({ agentId, path: z.string(), offset: pageFields.offset }),
      repeatable: true,
      activity: ({ path }) => `Reading ${path}`,
      async run({ agentId, ...input }, call) {
        const project = projects.get(agentId);
        if (!project.remote) {
          return (await work()).readInSandbox(await bridges.sandboxOf(project), input, call);
        }
        const { readPage } = await import('../../machines/pages.ts');
        const options = { ...input, mask: fileMask(workspace.masker, input.path, project) };
        const page = await readPage(await machines.filesOf(project), input.path, options);
        return { where: 'remote', path: input.path, ...page };
      },
    }),

    defineTool({
      name: 'bridge_exec',
      description: "Run a command through a project's bridge. A remote one needs approval.",
      input: z.object({ agentId, command: commandFields.command, cwd: commandFields.cwd }),
      repeatable: false,
      activity: ({ command }) => describeCommand(command),
      gate(input) {
        const project = projects.get(input.agentId);
        if (!project.remote) return bridges.commandApproval(project, withFolder(input));
        const summary = `Run on ${new URL(project.remote.url).host}, the machine of ${project.id}`;
        return { summary, detail: withFolder(input), language: 'sh' };
      },
      async run(input, call) {
        const project = projects.get(input.agentId);
        const { runInSandbox, runInSource } = await work();
        const outcome = project.remote
          ? await runInSource(await machines.filesOf(project), input, call)
          : await runInSandbox(await bridges.sandboxOf(project), input, call);

        const message = outcome.note ?? `The command exited with ${outcome.exitCode}.`;
        const failure = outcome.exitCode !== 0 && { error: 'BRIDGE_COMMAND_FAILED', message };
        return { where: project.remote ? 'remote' : 'sandbox', ...outcome, ...failure };
      },
    }),
  ];
}

function agentTools(context: AgentContext): ToolDefinition[] {
  const { bridges, projects } = context;
  return [
    defineTool({
      name: 'bridge_diagnose',
      description: "Work out and install what a project's sandbox lacks, such as dependencies.",
      input: justProject,
      repeatable: true,
      available: () => bridges.mayHaveSandbox(),
      activity: ({ agentId }) => `Working out what ${agentId} needs`,
      run: async ({ agentId }, call) =>
        (await import('./diagnosis.ts')).diagnose(context, projects.get(agentId), call),
    }),

    defineTool({
      name: 'bridge_monitor',
      description: "Probe a project's bridge and explain any fault.",
      input: justProject,
      repeatable: true,
      activity: ({ agentId }) => `Probing the bridge of ${agentId}`,
      run: async ({ agentId }, call) =>
        (await import('./monitor.ts')).monitor(context, projects.get(agentId), call),
    }),
  ];
}
