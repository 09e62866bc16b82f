import * as z from 'zod';
import { defineTool, type ToolSet } from '../../core/agent/tool.ts';
import type { Bridges } from '../../sandbox/bridges.ts';
import { hideCredentials } from '../../git/url.ts';
import type { LogApprovals } from '../logs/approvals.ts';
import type { Projects } from '../../core/workspace/projects.ts';
import type { StandingApprovals } from '../../core/agent/standing-approvals.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Machines } from '../../machines/machines.ts';

export interface AgentManagementContext {
  workspace: Workspace;
  standingApprovals: StandingApprovals;
  projects: Projects;
  machines: Machines;
  bridges: Pick<Bridges, 'discard' | 'hasSandbox'>;
  logApprovals: LogApprovals;
  allowedHosts: { has(host: string): boolean };
}

const text = z.string().optional();

// These say only what a model needs to know. The config's own schema checks the values, and also
// knows the rarer keys, which is why the objects are loose.
const settings = {
  gitRemote: text,
  secrets: z.array(z.string()).optional(),
  commands: z.record(z.string(), z.string()).optional(),
};
const logPattern = z.object({ pattern: z.string(), format: z.enum(['plain', 'jsonl']).optional() });
const logCommand = z.looseObject({ unit: text, container: text, command: text });

const loadChanges = () => import('./changes.ts');

export const agentManagementToolSet: ToolSet<AgentManagementContext> = {
  name: 'agent-management',
  description: 'List, add, change and remove projects',

  createTools: (context) => [
    defineTool({
      name: 'agents_list',
      description: 'List the projects and their settings.',
      input: z.object({}),
      repeatable: true,
      activity: () => 'Listing the projects',
      run() {
        const agents = context.projects.list().map(listed);
        return { agents, count: agents.length };
      },
    }),

    defineTool({
      name: 'agents_add',
      description: 'Register an existing folder as a project. secrets are names.',
      input: z.looseObject({
        id: z.string(),
        name: z.string(),
        projectPath: z.string(),
        ...settings,
      }),
      repeatable: false,
      activity: ({ id }) => `Registering ${id}`,
      gate: async (input, call) => (await loadChanges()).gateAdd(context, input, call),
      run: async (input, call) => (await loadChanges()).addProject(context, input, call),
    }),

    defineTool({
      name: 'agents_update',
      description:
        'Change a project\'s settings. Objects merge, lists replace, and "" removes a key. ' +
        'watch alerts on errors. Ages are like "26h".',
      input: z.looseObject({
        agentId: z.string(),
        name: text,
        projectPath: text,
        ...settings,
        statusFile: text,
        logPatterns: z.array(logPattern).optional(),
        logCommands: z.array(logCommand).optional(),
        watch: z.boolean().optional(),
        logMaxAge: text,
        statusMaxAge: text,
        healthUrl: text,
      }),
      repeatable: false,
      activity: ({ agentId }) => `Updating ${agentId}`,
      gate: async (input) => (await loadChanges()).gateUpdate(context, input),
      run: async (input, call) => (await loadChanges()).updateProject(context, input, call),
    }),

    defineTool({
      name: 'agents_remove',
      description: 'Unregister a project. Its files stay.',
      input: z.object({ agentId: z.string() }),
      repeatable: false,
      activity: ({ agentId }) => `Removing ${agentId}`,
      gate({ agentId }) {
        const project = context.projects.get(agentId);
        const sandbox = context.bridges.hasSandbox(project)
          ? '. Its sandbox is deleted, and any work in it is kept as a git bundle'
          : '';
        const summary = `Remove the project ${project.id}. Its files stay${sandbox}`;
        return { summary, detail: project.projectPath };
      },
      async run({ agentId }) {
        // A later project with the same id must not find this one's files in its sandbox.
        const kept = await context.bridges.discard(context.projects.get(agentId));
        const { id, name, projectPath } = context.projects.remove(agentId);
        return {
          removed: { id, name },
          message: `Removed ${id}. Its files stay in ${projectPath}.${kept ? `\n\n${kept}` : ''}`,
        };
      },
    }),
  ],
};

function listed({ secrets, gitRemote, remote, ...project }: Project): object {
  return {
    ...project,
    ...(gitRemote && { gitRemote: hideCredentials(gitRemote) }),
    ...(remote && { remote: { url: hideCredentials(remote.url) } }),
    ...(secrets && { secretsRefs: secrets }),
  };
}
