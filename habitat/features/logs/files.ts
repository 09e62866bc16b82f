// Finds the files that a log pattern matches, in the project or elsewhere on its machine.
import { posix } from 'node:path';
import { codeOf, JeevesError } from '../../core/base/errors.ts';
import type { FileInfo, FileSource } from '../../core/base/file-source.ts';
import { isInside } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Machine } from '../../machines/machine.ts';
import type { Machines } from '../../machines/machines.ts';
import { glob, type GlobOptions, type GlobResult } from './glob.ts';

export interface LogFile extends FileInfo {
  /** As people see it: relative to the project, or absolute when it lies outside. */
  name: string;
  /** As `source` knows it. */
  path: string;
  /** As its machine knows it. */
  fullPath: string;
  source: FileSource;
}

export interface Matches extends GlobResult {
  files: LogFile[];
  /** As their machine knows them. */
  folders: string[];
}

interface PlacedPattern {
  /** Relative to `outside` when that is set, else to the project. */
  within: string;
  /** The folder that an absolute pattern names, when it is not in the project. */
  outside?: string;
}

export interface RecentLog {
  file: string;
  mtime: string;
  size: number;
}

const WILDCARD = /[*?[\]{}()]/;
const RECENT_LOGS = 10;
const PATTERN_FAULTS = ['OUTSIDE_ALLOWED_PATH', 'INVALID_INPUT'];

/**
 * A faulty pattern finds only a refusal, since the project's other patterns are worth reading.
 * `known` is asked by a file's full path.
 */
export async function findLogFiles(
  machines: Machines,
  project: Project,
  pattern: string,
  options: GlobOptions = {},
): Promise<Matches> {
  try {
    const machine = machines.of(project);
    const { outside, within } = placePattern(project, pattern, machine);
    const source = await (outside ? machine.open(outside) : machines.filesOf(project));

    const inFull = (path: string): string =>
      posix.join(outside ?? machine.expand(project.projectPath), path);

    const known = (path: string) => options.known?.(inFull(path));
    const { files, folders, ...remarks } = await glob(source, within, { ...options, known });
    return {
      files: files.map((file) => ({
        ...file,
        source,
        name: posix.join(outside ?? '', file.path),
        fullPath: inFull(file.path),
      })),
      folders: folders.map(inFull),
      ...remarks,
    };
  } catch (error) {
    if (!(error instanceof JeevesError && PATTERN_FAULTS.includes(error.code))) throw error;
    return { files: [], folders: [], refusals: [error] };
  }
}

/** Says so when the project's folder itself is gone, which is then why its patterns match nothing. */
export async function missingFolderOf(
  machines: Machines,
  project: Project,
): Promise<string | undefined> {
  const info = await (await machines.filesOf(project)).stat('.').catch((error: unknown) => {
    if (codeOf(error) !== 'FILE_NOT_FOUND') throw error;
  });
  if (info) return undefined;
  return `The folder of ${project.id} is gone: ${project.projectPath}. Put it back, or tell me where it is now.`;
}

/** Works out where a pattern looks, without touching the disk. */
export function placePattern(project: Project, pattern: string, machine: Machine): PlacedPattern {
  const path = posix.normalize(machine.expand(pattern));

  if (!posix.isAbsolute(path)) {
    if (!path.split('/').includes('..')) return { within: path };
    throw new JeevesError(
      'OUTSIDE_ALLOWED_PATH',
      `${pattern} leaves the project. For a log that lies elsewhere, give its absolute path.`,
    );
  }
  if (posix.isAbsolute(project.projectPath) && isInside(project.projectPath, path)) {
    return { within: posix.relative(project.projectPath, path) || '.' };
  }

  const parts = path.replace(/\/$/, '/*').split('/');
  const firstWildcard = parts.findIndex((part) => WILDCARD.test(part));
  return {
    outside: parts.slice(0, firstWildcard).join('/') || '/',
    within: parts.slice(firstWildcard).join('/'),
  };
}

/** Whether a pattern names files beyond its project, which a model must ask for. */
export function isOutsidePattern(project: Project, pattern: string, machine: Machine): boolean {
  return placePattern(project, pattern, machine).outside !== undefined;
}

/** The newest files that match a project's log patterns. A pattern that is refused adds none. */
export async function recentLogs(
  machines: Machines,
  project: Project,
  signal?: AbortSignal,
): Promise<RecentLog[]> {
  const byName = new Map<string, LogFile>();
  for (const { pattern } of project.logPatterns ?? []) {
    const { files } = await findLogFiles(machines, project, pattern, { signal });
    for (const file of files.slice(0, RECENT_LOGS)) byName.set(file.name, file);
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
