import * as z from 'zod';
import { AwaitingApproval } from '../../core/agent/interruptions.ts';
import { toSdkTools, type SdkTool } from '../../core/agent/sdk-tools.ts';
import { defineTool, type ToolDefinition, type ToolSet } from '../../core/agent/tool.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { createAgentLogsTool } from '../logs/tools.ts';
import {
  contextOfProgram,
  contextOfServices,
  type AgentRunnerToolsContext,
  type RunnerContext,
  type RunnerServices,
} from './context.ts';

export type { AgentRunnerToolsContext };

export const agentRunnerToolSet: ToolSet<RunnerServices> = {
  name: 'agent-runner',
  description: 'Clone a project, read its status, logs and history, and question its sub-agent',
  createTools: (services) => runnerTools(contextOfServices(services)),
};

/** The same tools for a program that keeps its own projects, in the AI SDK's form. */
export function createAgentRunnerTools(context: AgentRunnerToolsContext): Record<string, SdkTool> {
  return toSdkTools(runnerTools(contextOfProgram(context)));
}

const loadClone = () => import('./clone.ts');
const loadGit = () => import('./git-tool.ts');

function runnerTools(context: RunnerContext): ToolDefinition[] {
  return [
    defineTool({
      name: 'agent_clone',
      description: 'Clone a git repository and register it as a project. Copy the URL exactly.',
      input: z.object({
        gitUrl: z.string(),
        name: z.string().max(100).optional(),
        id: z.string().optional(),
      }),
      // This also makes the calls that follow it in the same step wait for the project.
      repeatable: false,
      activity: ({ name }) => `Cloning ${name ?? 'a repository'}`,
      gate: async (input, call) => (await loadClone()).gateClone(context, input, call),
      run: async (input, call) => (await loadClone()).runClone(context, input, call),
    }),

    createAgentLogsTool(context),

    defineTool({
      name: 'agent_status',
      description: "A project's git state, status file and recent log files.",
      input: z.object({ agentId: z.string() }),
      audience: 'both',
      repeatable: true,
      activity: ({ agentId }) => `Checking on ${agentId}`,
      async run({ agentId }, { signal }) {
        const project = context.getAgent(agentId);
        const { projectStatus } = await import('./status.ts');
        return projectStatus(project, context.sources, context.clock.now(), signal);
      },
    }),

    defineTool({
      name: 'agent_git',
      description:
        "A project's git log, diff (working files against ref or since), show, or fast-forward " +
        'pull. ref: a commit or a..b, never a date. path: only to narrow to one file. ' +
        'since: a date, "yesterday", "3 days ago".',
      input: z.object({
        agentId: z.string(),
        action: z.enum(['log', 'diff', 'show', 'pull']),
        ref: z.string().optional(),
        path: z.string().optional(),
        since: z.string().optional(),
        limit: z.number().int().min(1).max(200).optional(),
      }),
      audience: 'both',
      repeatable: true,
      activity: ({ agentId, action }) =>
        action === 'pull' ? `Pulling ${agentId}` : `Reading the history of ${agentId}`,
      gate: async (input) => (await loadGit()).gateGit(context, input),
      run: async (input, call) => (await loadGit()).runGitAction(context, input, call),
    }),

    defineTool({
      name: 'agent_ask',
      description:
        "Ask how a project's code works. Its sub-agent reads the code, and remembers earlier " +
        'questions. It cannot see this chat.',
      input: z.object({ agentId: z.string(), message: z.string().min(1) }),
      repeatable: true,
      activity: ({ agentId }) => `Asking ${agentId}`,
      async run({ agentId, message }, call) {
        const project = context.getAgent(agentId);
        try {
          return {
            agentId: project.id,
            response: await context.ask(project, message, call.nested),
          };
        } catch (error) {
          if (error instanceof AwaitingApproval || call.signal.aborted) throw error;
          throw new JeevesError('AGENT_ASK_FAILED', messageOf(error), { cause: error });
        }
      },
    }),
  ];
}
