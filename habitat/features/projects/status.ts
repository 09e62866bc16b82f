import { formatDuration } from '../../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import type { Project } from '../../core/workspace/config.ts';
import { gitState, type GitState } from '../../git/state.ts';
import type { Machines } from '../../machines/machines.ts';
import { readPage, statFile } from '../../machines/pages.ts';
import { blindSpotsOf, recentLogs, type RecentLog } from '../logs/index.ts';
import type { RunnerServices } from './services.ts';
import { openStatusFile } from './status-file.ts';

export type StatusFile = { path: string } & (
  { content: string; modified: string; age: string; truncated?: true } | { error: string }
);

export interface ProjectStatus {
  id: string;
  name: string;
  projectPath: string;
  /** Why the project's files could not be reached at all. */
  problem?: string;
  git?: GitState | { error: string };
  statusFile?: StatusFile;
  recentLogs?: RecentLog[];
  /** Why some of its logs cannot be seen. */
  logProblems?: string[];
  commands?: Record<string, string>;
  secretRefs?: string[];
}

type StatusServices = Pick<RunnerServices, 'clock' | 'machines' | 'workspace'>;

const STATUS_CHARACTERS = 8000;

/** How a project stands. A part that cannot be read says why, and the other parts still come. */
export async function projectStatus(
  services: StatusServices,
  project: Project,
  signal?: AbortSignal,
): Promise<ProjectStatus> {
  const { id, name, projectPath, commands, secrets } = project;
  const live = await liveParts(services, project, signal).catch((error: unknown) => ({
    problem: messageOf(error),
  }));
  signal?.throwIfAborted();
  return {
    id,
    name,
    projectPath,
    ...live,
    ...(commands && { commands }),
    ...(secrets?.length && { secretRefs: secrets }),
  };
}

/** A project's files, once its folder is known to be there. */
export async function openProject(project: Project, machines: Machines): Promise<FileSource> {
  const source = await machines.filesOf(project);
  if ((await source.stat('.'))?.isDirectory) return source;

  const message = `The folder ${project.projectPath} is missing. Correct its projectPath.`;
  throw new JeevesError('FILE_NOT_FOUND', message);
}

async function liveParts(
  services: StatusServices,
  project: Project,
  signal?: AbortSignal,
): Promise<Partial<ProjectStatus>> {
  const { clock, machines } = services;
  const source = await openProject(project, machines);
  const [git, statusFile, logs, logProblems] = await Promise.all([
    gitState(source, clock.now(), signal).catch((error: unknown) =>
      // The owner chose a bridge that runs nothing, so that is no fault to report.
      codeOf(error) === 'BRIDGE_READ_ONLY' ? undefined : { error: messageOf(error) },
    ),
    project.statusFile && readStatusFile(services, project, project.statusFile),
    project.logPatterns?.length ? recentLogs(machines, project, signal) : undefined,
    blindSpotsOf(machines, project, signal),
  ]);
  return {
    ...(git && { git }),
    ...(statusFile && { statusFile }),
    ...(logs && { recentLogs: logs }),
    ...(logProblems.length > 0 && { logProblems }),
  };
}

async function readStatusFile(
  { clock, machines, workspace }: StatusServices,
  project: Project,
  path: string,
): Promise<StatusFile> {
  try {
    const { source, route } = await openStatusFile(project, path, machines);
    const { modifiedAt } = await statFile(source, route);
    const mask = (text: string): string => workspace.masker.output(text);
    const page = await readPage(source, route, { maxCharacters: STATUS_CHARACTERS, mask });
    return {
      path,
      content: page.content,
      modified: new Date(modifiedAt).toISOString(),
      age: formatDuration(clock.now() - modifiedAt),
      ...((page.hasMore || page.note) && { truncated: true }),
    };
  } catch (error) {
    return {
      path,
      error: codeOf(error) === 'FILE_NOT_FOUND' ? 'File not found' : messageOf(error),
    };
  }
}
