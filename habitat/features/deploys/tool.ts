import * as z from 'zod';
import { defineTool, mayRead, type ToolDefinition } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import type { Button } from '../../core/base/reply.ts';
import { canGoLive, shippable } from '../fixes/index.ts';
import type { DeployContext } from './context.ts';

/** The model can put a button before the owner, and nothing more. */
export function offerTool({ projects, transitions }: DeployContext): ToolDefinition {
  return defineTool({
    name: 'agent_deploy',
    description:
      "Show the owner a button that ships a fix (give its number), deploys the remote's new commits, or rolls back. Only their tap acts.",
    input: z.object({
      agentId: z.string(),
      action: z.enum(['ship', 'deploy', 'rollback']),
      fix: z.number().int().optional(),
    }),
    audience: 'both',
    repeatable: true,
    available: (projectId) =>
      projects.list().some((one) => (projectId ?? one.id) === one.id && canGoLive(one)),

    run({ agentId, action, fix }, call) {
      const { id } = projects.get(agentId);
      const shipButton = (): Button => {
        const own = transitions.tasks
          .list(id)
          .filter((task) => mayRead(call.nested, task.conversation));
        const task = own.find((one) =>
          fix ? one.id === fix : one.change && one.state !== 'discarded',
        );
        if (!task) throw new JeevesError('TASK_NOT_FOUND', `${id} has no such fix to ship.`);
        return { label: 'Ship', command: `/ship ${shippable(task).id}` };
      };
      const button =
        action === 'ship'
          ? shipButton()
          : { label: action === 'deploy' ? 'Deploy' : 'Roll back', command: `/${action} ${id}` };

      call.post({
        text: `For **${escapeMarkdown(id)}**. This shows what would happen, and changes nothing yet.`,
        buttons: [[button]],
      });
      return {
        command: button.command,
        message: 'The owner has the button. Nothing has changed yet.',
      };
    },
  });
}
