import { isInside, realPathOf } from '../../core/base/paths.ts';
import type { Database } from '../../core/store/database.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Projects } from '../../core/workspace/projects.ts';

const SETTING = 'approved-log-patterns';

/** Which logs beyond its projects a model may read without asking. */
export interface LogApprovals {
  /** Whether a folder is one that the orchestrator may read anyway. */
  isOpen(folder: string): boolean;
  /** The absolute patterns that the owner has approved. */
  patterns(): string[];
  remember(pattern: string): void;
}

export function logApprovals(services: {
  database: Database;
  projects: Projects;
  workspace: Workspace;
}): LogApprovals {
  const { database, projects, workspace } = services;
  const patterns = (): string[] => database.setting<string[]>(SETTING) ?? [];

  return {
    isOpen(folder) {
      const checkouts = projects
        .list()
        .flatMap((project) => (project.remote ? [] : project.projectPath));
      const real = realPathOf(folder);
      return [workspace.workDir, ...checkouts].some((root) => isInside(realPathOf(root), real));
    },
    patterns,
    remember(pattern) {
      database.transaction(() => {
        database.saveSetting(SETTING, [...new Set([...patterns(), pattern])]);
      });
    },
  };
}
