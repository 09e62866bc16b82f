import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ApprovalRequest, CallContext } from '../../core/agent/tool.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import { cloneRepository } from '../../git/clone.ts';
import { detect, type Detected } from './detect.ts';
import { readGit } from '../../git/run.ts';
import { parseGitUrl, repositoryName, type GitUrl } from '../../git/url.ts';
import { projectExists, projectIdFor } from '../../core/workspace/project-id.ts';
import type { Project } from '../../core/workspace/config.ts';
import { ApprovedPaths } from './approved-paths.ts';
import type { RunnerContext } from './context.ts';
import { offerDetected } from './offer.ts';

interface CloneInput {
  gitUrl: string;
  name?: string;
  id?: string;
}

interface Plan {
  project: Project;
  origin: GitUrl;
  /** What git is given, credentials included. */
  from: string;
}

export function gateClone(
  context: RunnerContext,
  input: CloneInput,
  call: CallContext,
): ApprovalRequest | undefined {
  const { project, origin, from } = planClone(context, input);
  if (origin.localPath) {
    const folder = new ApprovedPaths(context.workDir(), context.standingApprovals).toApprove(
      origin.localPath,
    );
    if (!folder) return undefined;
    return { summary: `Clone a folder of this machine as ${project.id}`, detail: folder };
  }

  const { url, host = '' } = origin;
  if (call.knowsUrl(from) || context.isAllowedHost(host)) return undefined;
  const credentials = url === from ? '' : ', with credentials that are not shown';
  return { summary: `Clone ${project.id} from ${host}${credentials}`, detail: url, host };
}

export async function runClone(
  context: RunnerContext,
  input: CloneInput,
  call: CallContext,
): Promise<object> {
  const { project, detected, localPath, message } = await cloneProject(context, input, call);
  if (localPath && !call.byOwner) {
    new ApprovedPaths(context.workDir(), context.standingApprovals).remember(localPath);
  }
  return { cloned: true, agent: project, ...offerDetected(project, detected, call), message };
}

/** Clones into `repos/` and registers the project. After a failure there is neither. */
export async function cloneProject(
  context: RunnerContext,
  input: CloneInput,
  call: Pick<CallContext, 'signal' | 'progress'>,
): Promise<{ project: Project; detected: Detected; localPath?: string; message: string }> {
  const { project, origin, from } = planClone(context, input);
  const folder = project.projectPath;
  const wasThere = existsSync(folder);

  if (wasThere) await requireEarlierClone(context, project);
  else {
    await cloneRepository(from, folder, {
      env: context.childEnv(),
      signal: call.signal,
      onProgress: (phrase) => call.progress(`Cloning ${project.id}: ${phrase}`),
    }).catch((error: unknown) => {
      throw codeOf(error) === 'ENOTEMPTY' ? projectExists(project.id) : error;
    });
  }

  try {
    await context.addAgent(project);
  } catch (error) {
    const isInUse = wasThere || context.findAgent(project.id)?.projectPath === folder;
    if (!isInUse) await rm(folder, { recursive: true, force: true });
    throw error;
  }

  const done = wasThere ? 'Found the earlier clone of' : 'Cloned';
  return {
    project,
    detected: await detect(project, context.sources.localSource(folder)),
    localPath: origin.localPath,
    message: `${done} ${project.name}, and registered it as ${project.id}.`,
  };
}

function planClone(context: RunnerContext, input: CloneInput): Plan {
  const name = input.name?.trim() || input.id || repositoryName(input.gitUrl);
  const id = projectIdFor(name, input.id);
  if (context.findAgent(id)) throw projectExists(id);

  const origin = originOf(context, input.gitUrl);
  const projectPath = join(context.workDir(), 'repos', id);
  return {
    project: { id, name, projectPath, gitRemote: origin.url },
    origin,
    from: origin.host ? input.gitUrl.trim() : origin.url,
  };
}

function originOf(context: RunnerContext, gitUrl: string): GitUrl {
  let origin: GitUrl;
  try {
    origin = parseGitUrl(gitUrl);
  } catch (error) {
    throw new JeevesError('CLONE_FAILED', messageOf(error));
  }
  if (!origin.localPath) return origin;

  // Git would go on to try the same path with `.git` added, which is not the one that was approved.
  const localPath = context.resolvePath(origin.localPath);
  if (!existsSync(localPath)) {
    const message = `There is no repository at ${localPath}. Check the path, or give a whole URL.`;
    throw new JeevesError('CLONE_FAILED', message);
  }
  context.refuseClosed(localPath);
  return { url: /^file:/i.test(origin.url) ? origin.url : localPath, localPath };
}

/** A removed project keeps its files, and a crash can come between the clone and its entry. */
async function requireEarlierClone(context: RunnerContext, project: Project): Promise<void> {
  const { projectPath, gitRemote } = project;
  const source = context.sources.localSource(projectPath);
  const origin = existsSync(join(projectPath, '.git'))
    ? await readGit(source, ['config', '--default', '', '--get', 'remote.origin.url'])
    : '';
  if (origin.trim() === gitRemote) return;

  const message = `${projectPath} already holds something else. Choose another name, or move it.`;
  throw new JeevesError('CLONE_FAILED', message);
}
