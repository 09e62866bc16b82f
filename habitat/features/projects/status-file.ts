import { posix } from 'node:path';
import type { FileSource } from '../../core/base/file-source.ts';
import { isInside } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Machines } from '../../machines/machines.ts';

/** The full path of a status file that lies outside its project. No disk is asked. */
export function outsideStatusFile(
  project: Project,
  path: string,
  machines: Machines,
): string | undefined {
  const full = posix.normalize(machines.of(project).expand(path));
  const isInProject = posix.isAbsolute(project.projectPath) && isInside(project.projectPath, full);
  return posix.isAbsolute(full) && !isInProject ? full : undefined;
}

/** A link is followed only within the project, or within the folder that a full path names. */
export async function openStatusFile(
  project: Project,
  path: string,
  machines: Machines,
): Promise<{ source: FileSource; route: string }> {
  const outside = outsideStatusFile(project, path, machines);
  const source = await machines.filesOf(project, outside && posix.dirname(outside));
  return { source, route: machines.of(project).expand(path) };
}
