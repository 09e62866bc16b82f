import { formatDuration } from '../../core/base/clock.ts';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { gitState, type GitState } from '../../git/state.ts';
import { recentLogs, type RecentLog } from '../logs/files.ts';
import type { LogSources } from '../logs/sources.ts';
import { readPage, statFile } from '../../machines/pages.ts';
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
  commands?: Record<string, string>;
  secretRefs?: string[];
}

const STATUS_CHARACTERS = 8000;

/** How a project stands. A part that cannot be read says why, and the other parts still come. */
export async function projectStatus(
  project: Project,
  sources: LogSources,
  now: number,
  signal?: AbortSignal,
): Promise<ProjectStatus> {
  const { id, name, projectPath, commands, secrets } = project;
  const live = await liveParts(project, sources, now, signal).catch((error: unknown) => ({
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
export async function openProject(project: Project, sources: LogSources): Promise<FileSource> {
  const source = await sources.sourceOf(project);
  if ((await source.stat('.'))?.isDirectory) return source;

  const message = `The folder ${project.projectPath} is missing. Correct its projectPath.`;
  throw new JeevesError('FILE_NOT_FOUND', message);
}

async function liveParts(
  project: Project,
  sources: LogSources,
  now: number,
  signal?: AbortSignal,
): Promise<Partial<ProjectStatus>> {
  const source = await openProject(project, sources);
  const [git, statusFile, logs] = await Promise.all([
    gitState(source, now, signal).catch((error: unknown) =>
      // The owner chose a bridge that runs nothing, so that is no fault to report.
      codeOf(error) === 'BRIDGE_READ_ONLY' ? undefined : { error: messageOf(error) },
    ),
    project.statusFile && readStatusFile(project, project.statusFile, sources, now),
    project.logPatterns?.length ? recentLogs(project, sources, signal) : undefined,
  ]);
  return {
    ...(git && { git }),
    ...(statusFile && { statusFile }),
    ...(logs && { recentLogs: logs }),
  };
}

async function readStatusFile(
  project: Project,
  path: string,
  sources: LogSources,
  now: number,
): Promise<StatusFile> {
  try {
    const { source, route } = await openStatusFile(project, path, sources);
    const { modifiedAt } = await statFile(source, route);
    const mask = (text: string): string => sources.mask(text);
    const page = await readPage(source, route, { maxCharacters: STATUS_CHARACTERS, mask });
    return {
      path,
      content: page.content,
      modified: new Date(modifiedAt).toISOString(),
      age: formatDuration(now - modifiedAt),
      ...((page.hasMore || page.note) && { truncated: true }),
    };
  } catch (error) {
    return {
      path,
      error: codeOf(error) === 'FILE_NOT_FOUND' ? 'File not found' : messageOf(error),
    };
  }
}
