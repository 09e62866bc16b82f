import type { LocationOptions } from './core/workspace/locations.ts';
import { Workspace } from './core/workspace/workspace.ts';
import * as settings from './settings.ts';

/** The owner's set-up, with the settings of every feature. It creates nothing on disk. */
export function openWorkspace(options: LocationOptions = {}): Workspace {
  return new Workspace(options, Object.values(settings));
}
