import { posix } from 'node:path';
import { JeevesError } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { FileInfo, FileSource } from '../../core/base/file-source.ts';
import type { GlobResult } from './glob.ts';
import { placePattern, type LogSources } from './sources.ts';

export interface LogFile extends FileInfo {
  /** As people see it: relative to the project, or absolute when it lies outside. */
  name: string;
  /** As `source` knows it. */
  path: string;
  source: FileSource;
}

export interface Matches extends Omit<GlobResult, 'files'> {
  /** Newest first. */
  files: LogFile[];
  /** What `folders` are relative to, when they are on this machine. */
  localRoot?: string;
}

export async function findLogFiles(
  project: Project,
  pattern: string,
  sources: LogSources,
  signal?: AbortSignal,
): Promise<Matches> {
  const { glob } = await import('./glob.ts');
  const { outside, glob: within } = placePattern(project, pattern, sources.home);
  const source =
    outside && !project.remote
      ? sources.localSource(outside)
      : await sources.sourceOf({ ...project, projectPath: outside ?? project.projectPath });

  const result = await glob(source, within, signal);
  const files = result.files.map((file) => ({
    ...file,
    source,
    name: posix.join(outside ?? '', file.path),
  }));
  return { ...result, files, localRoot: source.localRoot };
}

export interface RecentLog {
  file: string;
  mtime: string;
  size: number;
}

const RECENT_LOGS = 10;

/** The newest files that match a project's log patterns. A pattern that is refused adds none. */
export async function recentLogs(
  project: Project,
  sources: LogSources,
  signal?: AbortSignal,
): Promise<RecentLog[]> {
  const byName = new Map<string, LogFile>();
  for (const { pattern } of project.logPatterns ?? []) {
    try {
      const { files } = await findLogFiles(project, pattern, sources, signal);
      for (const file of files.slice(0, RECENT_LOGS)) byName.set(file.name, file);
    } catch (error) {
      if (!isBadPattern(error)) throw error;
    }
  }

  return [...byName.values()]
    .sort((a, b) => b.modifiedAt - a.modifiedAt)
    .slice(0, RECENT_LOGS)
    .map(({ name, modifiedAt, size }) => ({
      file: name,
      mtime: new Date(modifiedAt).toISOString(),
      size,
    }));
}

/** A fault in one pattern, which leaves a project's other patterns worth reading. */
export function isBadPattern(error: unknown): error is JeevesError {
  const codes = ['OUTSIDE_ALLOWED_PATH', 'INVALID_INPUT'];
  return error instanceof JeevesError && codes.includes(error.code);
}
