import { homedir } from 'node:os';
import { expandHome } from '../../core/base/paths.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { thisMachineOnly, type Machines } from '../../machines/machines.ts';
import type { Machine } from '../../machines/machine.ts';
import { withoutOwnKeys } from '../../core/workspace/workspace.ts';
import { isOutsidePattern as isOutside } from './files.ts';

export { hasLogs } from './settings.ts';

/** Goes once its last callers use `machines`. */
export interface LogSources {
  machines: Machines;
  sourceOf(project: Project): Promise<FileSource>;
  localSource(root: string): FileSource;
  home: string;
  mask: (text: string) => string;
}

export function logSources(services?: { machines: Machines; workspace: Workspace }): LogSources {
  const machines = services?.machines ?? thisMachineOnly(() => withoutOwnKeys(process.env));
  return {
    machines,
    sourceOf: (project) => machines.filesOf(project),
    localSource: (root) => machines.local.folder(root),
    home: services?.workspace.home ?? homedir(),
    mask: (text) => services?.workspace.masker.output(text) ?? text,
  };
}

export function isOutsidePattern(project: Project, pattern: string, home: string): boolean {
  const expand = (path: string): string => (project.remote ? path : expandHome(path, home));
  return isOutside(project, pattern, { expand } as Machine);
}
