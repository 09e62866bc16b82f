import * as z from 'zod';
import { defineTool, type ToolDefinition } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { refuseSecretPath } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import { gitDiff, gitLog, gitPull, gitShow, PULL } from '../../git/history.ts';
import { within } from '../files/index.ts';
import { placeOf, refuseLive } from './live.ts';
import type { RunnerServices } from './services.ts';
import { openProject } from './status.ts';

const READS = { log: gitLog, diff: gitDiff, show: gitShow };

export function gitTool({ projects, machines }: RunnerServices): ToolDefinition {
  const projectOf = (input: { agentId: string; action: string; ref?: string }): Project => {
    const project = projects.get(input.agentId);
    if (input.action !== 'pull' || !input.ref) return project;
    throw new JeevesError('INVALID_INPUT', "A pull follows the branch's upstream. Leave out ref.");
  };

  return defineTool({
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

    async gate(input) {
      if (input.action !== 'pull') return undefined;
      const project = projectOf(input);
      await refuseLive(placeOf(machines, project));
      return {
        summary: `Pull into the live checkout of ${project.id}, on ${machines.of(project).name}`,
        detail: `cd ${project.projectPath}\ngit ${PULL.join(' ')}`,
        language: 'sh',
      };
    },

    async run(input, { signal }) {
      const { action, ref, since, limit } = input;
      const project = projectOf(input);
      const source = await openProject(project, machines);
      if (action === 'pull') return { agentId: project.id, ...(await gitPull(source, signal)) };

      const path = input.path ? within(project, input.path) : undefined;
      if (path) refuseSecretPath(path);
      const query = { ref: ref || undefined, since, limit, path, signal };
      return { agentId: project.id, ...(await READS[action](source, query)) };
    },
  });
}
