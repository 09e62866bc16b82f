import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Clock } from '../core/base/clock.ts';
import type { FileSource } from '../core/base/file-source.ts';
import type { Environment } from '../core/base/processes.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { LocalMachine } from './local-machine.ts';
import type { Machine } from './machine.ts';
import { privatePathsAt } from './private-paths.ts';
import { RemoteMachine } from './remote-machine.ts';
import { RemoteSecrets } from './remote-secrets.ts';

export interface Machines {
  readonly local: LocalMachine;
  /** The machine that a project lives on. */
  of(project: Project): Machine;
  /** The project's live files, or those of another folder on its machine. */
  filesOf(project: Project, folder?: string): Promise<FileSource>;
}

export function createMachines(context: { clock: Clock; workspace: Workspace }): Machines {
  const { workspace } = context;
  const { home, stateDir, workDir } = workspace;
  const secrets = new RemoteSecrets(context);
  const local = new LocalMachine({
    home,
    env: () => workspace.childEnv(),
    // The two secret files are closed under any name, since they may be links to plainer ones.
    closed: [stateDir, join(workDir, '.env'), join(workDir, 'secrets.json')],
    privatePathsAt: (folder) => privatePathsAt(workspace, folder),
  });
  const of = ({ id, remote }: Project): Machine =>
    remote ? new RemoteMachine(id, remote, workspace, secrets) : local;

  return {
    local,
    of,
    filesOf(project, folder = project.projectPath) {
      workspace.projectSecrets.noteUse(folder);
      return of(project).open(folder);
    },
  };
}

/** For a program that keeps its own projects, which are all on its own disk. */
export function thisMachineOnly(env: () => Environment): Machines {
  const local = new LocalMachine({ home: homedir(), env });
  return {
    local,
    of: () => local,
    filesOf: (project, folder = project.projectPath) => local.open(folder),
  };
}
