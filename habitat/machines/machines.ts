import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Clock } from '../core/base/clock.ts';
import type { FileSource } from '../core/base/file-source.ts';
import { expandHome } from '../core/base/paths.ts';
import type { Environment } from '../core/base/processes.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { LocalSource } from './local-source.ts';
import type { Machine } from './machine.ts';
import { privatePathsAt } from './private-paths.ts';
import { remoteMachine } from './remote-machine.ts';
import { remoteSecrets } from './remote-secrets.ts';

interface LocalMachine extends Machine {
  /** A folder with only Jeeves's own state closed off. The caller decides who may read it. */
  folder(root: string): LocalSource;
}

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
  const learnSecrets = remoteSecrets(context);
  // The two secret files are closed under any name, since they may be links to plainer ones.
  const closed = [stateDir, join(workDir, '.env'), join(workDir, 'secrets.json')];
  const local: LocalMachine = {
    ...localMachine(home, () => workspace.childEnv(), closed),
    // Any chat may read a project's logs and status, so what holds a conversation is left out.
    open: async (root) => local.folder(root).without(privatePathsAt(workspace, root)),
  };
  const of = (project: Project): Machine =>
    project.remote ? remoteMachine(project.id, project.remote, workspace, learnSecrets) : local;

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
  const local = localMachine(homedir(), env);
  return {
    local,
    of: () => local,
    filesOf: (project, folder = project.projectPath) => local.open(folder),
  };
}

/** The machine that Jeeves runs on. `env` is that of its commands, and no tool opens `closed`. */
function localMachine(home: string, env: () => Environment, closed: string[] = []): LocalMachine {
  const folder = (root: string): LocalSource => new LocalSource(root, { env: env(), closed });
  return {
    id: 'local',
    name: 'this machine',
    hasLink: false,
    folder,
    open: async (root) => folder(root),
    expand: (path) => expandHome(path, home),
    qualify: (path) => path,
    localPathOf: (path) => path,
    probe: async () => undefined,
  };
}
