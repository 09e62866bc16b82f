// Where a path that a model names really leads, and whether a tool may go there.
import { posix, relative, resolve } from 'node:path';
import * as z from 'zod';
import { sharedChatOf, type CallContext } from '../../core/agent/tool.ts';
import { codeOf, JeevesError } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { isInside, realPathOf, refuseSecretPath } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { ownPathsOf, privatePaths } from '../../machines/private-paths.ts';
import type { Services } from '../services.ts';

export type FileToolsContext = Pick<Services, 'workspace' | 'projects' | 'machines'>;

/** The inputs with which each file tool names its file. */
export const target = { path: z.string(), agentId: z.string().optional() };

export interface Place {
  source: FileSource;
  /** Relative to the source, with links and `..` resolved where the disk is ours. */
  path: string;
  /** Where it leads, on the machine that holds it. */
  realPath: string;
  /** The project that it was asked for in, or that holds it. */
  project?: Project;
}

const LONGEST_PATH = 4096;

/** With an `agentId` a path stays in that project. Without, it starts at the work dir. */
export async function locate(
  context: FileToolsContext,
  { path, agentId }: { path: string; agentId?: string },
  call: CallContext,
): Promise<Place> {
  if (path.length > LONGEST_PATH || path.includes('\0')) {
    throw new JeevesError('INVALID_INPUT', 'A path has at most 4,096 characters, and no NUL.');
  }
  refuseSecretPath(path);

  const { projects, machines } = context;
  const projectId = call.projectId ?? agentId;
  const project = projectId ? projects.get(projectId) : undefined;
  if (project && !machines.of(project).localPathOf(project.projectPath)) {
    const route = within(project, path);
    const source = await machines.filesOf(project);
    return { source, path: route, realPath: await source.locate(route), project };
  }

  try {
    return locateLocal(context, machines.local.expand(path), project, sharedChatOf(call));
  } catch (error) {
    if (error instanceof JeevesError) throw error;
    const code = codeOf(error) === 'EACCES' ? 'PERMISSION_DENIED' : 'FILE_NOT_FOUND';
    throw new JeevesError(code, `${path} cannot be followed (${codeOf(error)}). Check the path.`);
  }
}

function locateLocal(
  context: FileToolsContext,
  path: string,
  named: Project | undefined,
  sharedChat: string | undefined,
): Place {
  const { workspace, machines } = context;
  const wanted = realPathOf(resolve(named?.projectPath ?? workspace.workDir, path));
  const project = named ?? projectHolding(context, wanted);
  const root =
    project?.projectPath ??
    [workspace.workDir, workspace.sessionsDir].find((folder) => holds(folder, wanted));

  if (!root || !holds(root, wanted)) {
    const allowed = named ? `the project ${named.id}` : 'the work dir and the registered projects';
    throw new JeevesError('OUTSIDE_ALLOWED_PATH', `${path} is outside ${allowed}.`);
  }
  const closed = sharedChat ? closedTo(sharedChat, workspace, wanted) : [];
  const source = machines.local.folder(root).without(closed);
  const realPath = source.locate(wanted);
  return { source, path: relative(realPathOf(root), realPath) || '.', realPath, project };
}

/** What a search from a shared chat has to skip. Throws when the path that it wants is among that. */
function closedTo(sharedChat: string, workspace: Workspace, wanted: string): string[] {
  const own = ownPathsOf(sharedChat);
  const isWanted = (path: string): boolean => holds(workspace.resolvePath(path), wanted);
  if (isWanted(own.notes) || isWanted(own.memory)) return [];

  const closed = privatePaths(workspace);
  if (!closed.some(isWanted)) return closed;
  throw new JeevesError(
    'PERMISSION_DENIED',
    "Sessions, memory and notes open only in the owner's private chat. " +
      `This chat keeps its own notes under ${own.notes}/.`,
  );
}

function projectHolding(
  { projects, machines }: FileToolsContext,
  realPath: string,
): Project | undefined {
  return projects
    .list()
    .filter((project) => machines.of(project).localPathOf(project.projectPath))
    .filter((project) => holds(project.projectPath, realPath))
    .sort((a, b) => b.projectPath.length - a.projectPath.length)[0];
}

/** A folder that cannot be followed, such as a disk that has gone, holds nothing. */
function holds(folder: string, realPath: string): boolean {
  try {
    return isInside(realPathOf(folder), realPath);
  } catch {
    return false;
  }
}

/** A path as it is spelled from a project's folder, without asking any disk. */
export function within(project: Project, path: string): string {
  const route = posix.isAbsolute(path)
    ? posix.relative(project.projectPath, path)
    : posix.normalize(path);
  const isPlaced = !posix.isAbsolute(path) || posix.isAbsolute(project.projectPath);
  if (isPlaced && route.split('/')[0] !== '..') return route.replace(/\/$/, '') || '.';

  const message = `${path} is outside the project ${project.id}. Give a path relative to it.`;
  throw new JeevesError('OUTSIDE_ALLOWED_PATH', message);
}
