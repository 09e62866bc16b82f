import type { ApprovalRequest, CallContext } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { refuseSecretPath } from '../../core/base/paths.ts';
import { gitDiff, gitLog, gitPull, gitShow, PULL } from '../../git/history.ts';
import { openProject } from './status.ts';
import type { Project } from '../../core/workspace/config.ts';
import { within } from '../files/places.ts';
import type { RunnerContext } from './context.ts';

interface GitInput {
  agentId: string;
  action: 'log' | 'diff' | 'show' | 'pull';
  ref?: string;
  path?: string;
  since?: string;
  limit?: number;
}

const READS = { log: gitLog, diff: gitDiff, show: gitShow };

export function gateGit(context: RunnerContext, input: GitInput): ApprovalRequest | undefined {
  if (input.action !== 'pull') return undefined;
  const project = projectToPull(context, input);
  const place = project.remote ? 'on its server' : 'on this machine';
  return {
    summary: `Pull into the live checkout of ${project.id}, ${place}`,
    detail: `cd ${project.projectPath}\ngit ${PULL.join(' ')}`,
    language: 'sh',
  };
}

export async function runGitAction(
  context: RunnerContext,
  input: GitInput,
  { signal }: CallContext,
): Promise<object> {
  const { action, ref, since, limit } = input;
  const project =
    action === 'pull' ? projectToPull(context, input) : context.getAgent(input.agentId);
  const source = await openProject(project, context.sources);
  if (action === 'pull') return { agentId: project.id, ...(await gitPull(source, signal)) };

  const path = input.path ? within(project, input.path) : undefined;
  if (path) refuseSecretPath(path);
  const query = { ref: ref || undefined, since, limit, path, signal };
  return { agentId: project.id, ...(await READS[action](source, query)) };
}

function projectToPull(context: RunnerContext, { agentId, ref }: GitInput): Project {
  const project = context.getAgent(agentId);
  if (!ref) return project;
  throw new JeevesError('INVALID_INPUT', "A pull follows the branch's upstream. Leave out ref.");
}
