import { join } from 'node:path';
import type { Clock } from '../base/clock.ts';
import type { Logger } from '../base/logger.ts';
import type { Projects } from '../projects/projects.ts';
import type { AgentEntry } from '../workspace/schema/config.ts';
import type { Workspace } from '../workspace/workspace.ts';

export interface BridgeContext {
  clock: Clock;
  logger: Logger;
  workspace: Workspace;
  projects: Projects;
}

/** For work that may have to build a sandbox first, which can take minutes. */
export interface Waiting {
  signal?: AbortSignal;
  progress?: (text: string) => void;
}

/** Exists for as long as the project's bridge is meant to be up. */
export function recordPath(workspace: Workspace, project: AgentEntry): string {
  return join(workspace.stateDir, 'bridges', `${project.id}.json`);
}

export function sandboxesFolder(workspace: Workspace): string {
  return join(workspace.stateDir, 'sandboxes');
}
