import { posix } from 'node:path';
import { expandHome, isInside } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import type { LogSources } from '../logs/sources.ts';

/** The full path of a status file that lies beyond its project. It is told without asking a disk. */
export function outsideStatusFile(
  { remote, projectPath }: Project,
  path: string,
  home: string,
): string | undefined {
  const full = posix.normalize(remote ? path : expandHome(path, home));
  const isInProject = posix.isAbsolute(projectPath) && isInside(projectPath, full);
  return posix.isAbsolute(full) && !isInProject ? full : undefined;
}

/** A link is followed only within the project, or within the folder that a full path names. */
export async function openStatusFile(
  project: Project,
  path: string,
  sources: LogSources,
): Promise<{ source: FileSource; route: string }> {
  const outside = outsideStatusFile(project, path, sources.home);
  const projectPath = outside ? posix.dirname(outside) : project.projectPath;
  const source = await sources.sourceOf({ ...project, projectPath });
  return { source, route: project.remote ? path : expandHome(path, sources.home) };
}
