import { Workspace, type WorkspaceOptions } from './core/workspace/workspace.ts';
import * as settings from './settings.ts';

/** The owner's set-up, with the settings of every feature. It creates nothing on disk. */
export function openWorkspace(options: WorkspaceOptions = {}): Workspace {
  return new Workspace(options, Object.values(settings));
}
