import type { Database } from '../../core/store/database.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Projects } from '../../core/workspace/projects.ts';

const SETTING = 'approved-log-patterns';

/** Which logs beyond its projects a model may read without asking. */
export interface LogApprovals {
  /** Whether a folder is one that the orchestrator may read anyway. */
  openFolders(): string[];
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
    openFolders() {
      const checkouts = projects
        .list()
        .flatMap((project) => (project.remote ? [] : project.projectPath));
      return [workspace.workDir, ...checkouts];
    },
    patterns,
    remember(pattern) {
      database.transaction(() => {
        database.saveSetting(SETTING, [...new Set([...patterns(), pattern])]);
      });
    },
  };
}
