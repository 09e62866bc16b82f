import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import {
  defineTool,
  type ApprovalRequest,
  type CallContext,
  type ToolDefinition,
} from '../../core/agent/tool.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import { projectExists, projectIdFor } from '../../core/workspace/project-id.ts';
import { cloneRepository } from '../../git/clone.ts';
import { parseGitUrl, repositoryName, type GitUrl } from '../../git/url.ts';
import { folderToApprove, rememberFolder } from './approved-folders.ts';
import { originUrlOf } from './checkouts.ts';
import { detect, type Detected } from './detect.ts';
import { offerDetected } from './offer.ts';
import type { RunnerServices } from './services.ts';

const cloneInput = z.object({
  gitUrl: z.string(),
  name: z.string().max(100).optional(),
  id: z.string().optional(),
});
type CloneInput = z.infer<typeof cloneInput>;

interface Plan {
  project: Project;
  origin: GitUrl;
  /** What git is given, credentials included. */
  from: string;
}

export function cloneTool(context: RunnerServices): ToolDefinition {
  return defineTool({
    name: 'agent_clone',
    description: 'Clone a git repository and register it as a project. Copy the URL exactly.',
    input: cloneInput,
    // This also makes the calls that follow it in the same step wait for the project.
    repeatable: false,
    activity: ({ name }) => `Cloning ${name ?? 'a repository'}`,
    gate: (input, call) => gateClone(context, input, call),
    async run(input, call) {
      const { project, detected, localPath, message } = await cloneProject(context, input, call);
      if (localPath && !call.byOwner) rememberFolder(context, localPath);
      return { cloned: true, agent: project, ...offerDetected(project, detected, call), message };
    },
  });
}

function gateClone(
  context: RunnerServices,
  input: CloneInput,
  call: CallContext,
): ApprovalRequest | undefined {
  const { project, origin, from } = planClone(context, input);
  if (origin.localPath) {
    const folder = folderToApprove(context, origin.localPath);
    if (!folder) return undefined;
    return { summary: `Clone a folder of this machine as ${project.id}`, detail: folder };
  }

  const { url, host = '' } = origin;
  if (call.knowsUrl(from) || context.standingApprovals?.allowsHost(host)) return undefined;
  const credentials = url === from ? '' : ', with credentials that are not shown';
  return { summary: `Clone ${project.id} from ${host}${credentials}`, detail: url, host };
}

/** Clones into `repos/` and registers the project. After a failure there is neither. */
export async function cloneProject(
  context: RunnerServices,
  input: CloneInput,
  call: Pick<CallContext, 'signal' | 'progress'>,
): Promise<{ project: Project; detected: Detected; localPath?: string; message: string }> {
  const { project, origin, from } = planClone(context, input);
  const folder = project.projectPath;
  const wasThere = existsSync(folder);

  if (wasThere) await requireEarlierClone(context, project);
  else {
    await cloneRepository(from, folder, {
      env: context.workspace.childEnv(),
      signal: call.signal,
      onProgress: (phrase) => call.progress(`Cloning ${project.id}: ${phrase}`),
    }).catch((error: unknown) => {
      throw codeOf(error) === 'ENOTEMPTY' ? projectExists(project.id) : error;
    });
  }

  try {
    await context.projects.add(project);
  } catch (error) {
    const isInUse = wasThere || context.projects.find(project.id)?.projectPath === folder;
    if (!isInUse) await rm(folder, { recursive: true, force: true });
    throw error;
  }

  const done = wasThere ? 'Found the earlier clone of' : 'Cloned';
  return {
    project,
    detected: await detect(project, context.machines.local.folder(folder)),
    localPath: origin.localPath,
    message: `${done} ${project.name}, and registered it as ${project.id}.`,
  };
}

function planClone(context: RunnerServices, input: CloneInput): Plan {
  const name = input.name?.trim() || input.id || repositoryName(input.gitUrl);
  const id = projectIdFor(name, input.id);
  if (context.projects.find(id)) throw projectExists(id);

  const origin = originOf(context, input.gitUrl);
  const projectPath = join(context.workspace.workDir, 'repos', id);
  return {
    project: { id, name, projectPath, gitRemote: origin.url },
    origin,
    from: origin.host ? input.gitUrl.trim() : origin.url,
  };
}

function originOf(context: RunnerServices, gitUrl: string): GitUrl {
  let origin: GitUrl;
  try {
    origin = parseGitUrl(gitUrl);
  } catch (error) {
    throw new JeevesError('CLONE_FAILED', messageOf(error));
  }
  if (!origin.localPath) return origin;

  // Git would go on to try the same path with `.git` added, which is not the one that was approved.
  const localPath = context.workspace.resolvePath(origin.localPath);
  if (!existsSync(localPath)) {
    const message = `There is no repository at ${localPath}. Check the path, or give a whole URL.`;
    throw new JeevesError('CLONE_FAILED', message);
  }
  // This throws for a folder that no tool may open.
  context.machines.local.folder(localPath).locate('.');
  return { url: /^file:/i.test(origin.url) ? origin.url : localPath, localPath };
}

/** A removed project keeps its files, and a crash can come between the clone and its entry. */
async function requireEarlierClone(context: RunnerServices, project: Project): Promise<void> {
  const { projectPath, gitRemote } = project;
  if ((await originUrlOf(context.machines.local.folder(projectPath))) === gitRemote) return;

  const message = `${projectPath} already holds something else. Choose another name, or move it.`;
  throw new JeevesError('CLONE_FAILED', message);
}
