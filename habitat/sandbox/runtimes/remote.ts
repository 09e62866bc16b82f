import type { Project } from '../../core/workspace/config.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { endpointOf } from '../../machines/remote-machine.ts';
import type { RunningBridge } from './runtime.ts';

export function remoteBridge(project: Project, workspace: Workspace): RunningBridge {
  return {
    endpoint: endpointOf(project, workspace),
    notes: [`${project.id} is on another machine, where its owner starts and stops the bridge.`],
    ended: new Promise(() => {}),
    stop: async () => {},
  };
}
