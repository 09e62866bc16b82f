import * as z from 'zod';
import { AwaitingApproval } from '../../core/agent/interruptions.ts';
import { defineTool, type ToolDefinition, type ToolSet } from '../../core/agent/tool.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { createAgentLogsTool, logToolsContext } from '../logs/index.ts';
import { cloneTool } from './clone.ts';
import { gitTool } from './git-tool.ts';
import type { RunnerServices } from './services.ts';
import { projectStatus } from './status.ts';

type LogServices = Parameters<typeof logToolsContext>[0];

export const agentRunnerToolSet: ToolSet<RunnerServices & LogServices> = {
  name: 'agent-runner',
  description: 'Clone a project, read its status, logs and history, and question its sub-agent',
  createTools: (services) => runnerTools(services, logToolsContext(services)),
};

export function runnerTools(
  services: RunnerServices,
  logs: ReturnType<typeof logToolsContext>,
): ToolDefinition[] {
  const { projects, agents } = services;
  return [
    cloneTool(services),
    createAgentLogsTool(logs),

    defineTool({
      name: 'agent_status',
      description: "A project's git state, status file and recent log files.",
      input: z.object({ agentId: z.string() }),
      audience: 'both',
      repeatable: true,
      activity: ({ agentId }) => `Checking on ${agentId}`,
      run: ({ agentId }, { signal }) => projectStatus(services, projects.get(agentId), signal),
    }),

    gitTool(services),

    defineTool({
      name: 'agent_ask',
      description:
        "Ask how a project's code works. Its sub-agent reads the code, and remembers earlier " +
        'questions. It cannot see this chat.',
      input: z.object({ agentId: z.string(), message: z.string().min(1) }),
      repeatable: true,
      activity: ({ agentId }) => `Asking ${agentId}`,
      async run({ agentId, message }, call) {
        const project = projects.get(agentId);
        try {
          const response = await agents.askProject(project, message, call.nested);
          return { agentId: project.id, response };
        } catch (error) {
          if (error instanceof AwaitingApproval || call.signal.aborted) throw error;
          throw new JeevesError('AGENT_ASK_FAILED', messageOf(error), { cause: error });
        }
      },
    }),
  ];
}
