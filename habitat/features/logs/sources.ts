import { homedir } from 'node:os';
import { posix } from 'node:path';
import { JeevesError } from '../../core/base/errors.ts';
import { expandHome, isInside } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { LocalSource } from '../../machines/local-source.ts';
import type { Machines } from '../../machines/machines.ts';

/** All that reading logs needs from the rest of Jeeves. */
export interface LogSources {
  sourceOf(project: Project): Promise<FileSource>;
  /** A folder on this machine, for a pattern that lies outside its project. */
  localSource(root: string): FileSource;
  home: string;
  /** Hides secrets. It runs before a line is cut or split, while they can still be recognised. */
  mask(text: string): string;
}

/** Without services, as for a program that brings its own projects, it reads the local disk. */
export function logSources(services?: { machines: Machines; workspace: Workspace }): LogSources {
  if (!services) {
    return {
      sourceOf: async (project) => new LocalSource(project.projectPath),
      localSource: (root) => new LocalSource(root),
      home: homedir(),
      mask: (text) => text,
    };
  }

  const { machines, workspace } = services;
  return {
    sourceOf: (project) => machines.filesOf(project),
    localSource: (root) => machines.local.folder(root),
    home: workspace.home,
    mask: (text) => workspace.masker.output(text),
  };
}

export function hasLogs(project: Project): boolean {
  return Boolean(project.logPatterns?.length || project.logCommands?.length);
}

export interface PlacedPattern {
  /** Relative to `outside` when that is set, else to the project. */
  glob: string;
  /** The folder that an absolute pattern names, when it is not in the project. */
  outside?: string;
}

const WILDCARD = /[*?[\]{}()]/;

/** Works out where a pattern looks, without touching the disk. */
export function placePattern(project: Project, pattern: string, home: string): PlacedPattern {
  const path = posix.normalize(project.remote ? pattern : expandHome(pattern, home));

  if (!posix.isAbsolute(path)) {
    if (!path.split('/').includes('..')) return { glob: path };
    throw new JeevesError(
      'OUTSIDE_ALLOWED_PATH',
      `${pattern} leaves the project. For a log that lies elsewhere, give its absolute path.`,
    );
  }
  if (posix.isAbsolute(project.projectPath) && isInside(project.projectPath, path)) {
    return { glob: posix.relative(project.projectPath, path) || '.' };
  }

  const parts = path.replace(/\/$/, '/*').split('/');
  const firstWildcard = parts.findIndex((part) => WILDCARD.test(part));
  return {
    outside: parts.slice(0, firstWildcard).join('/') || '/',
    glob: parts.slice(firstWildcard).join('/'),
  };
}

/** Whether a pattern names files beyond its project, which a model must ask for. */
export function isOutsidePattern(project: Project, pattern: string, home: string): boolean {
  return placePattern(project, pattern, home).outside !== undefined;
}
