import type { Clock } from '../core/base/clock.ts';
import type { FileSource } from '../core/base/file-source.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { LocalMachine } from './local-machine.ts';
import type { Machine } from './machine.ts';
import { RemoteMachine } from './remote-machine.ts';
import { RemoteSecrets } from './remote-secrets.ts';

/** Finds the machine that a project lives on. */
export class Machines {
  readonly local: LocalMachine;
  readonly #workspace: Workspace;
  readonly #remoteSecrets: RemoteSecrets;

  constructor(context: { clock: Clock; workspace: Workspace }) {
    this.local = new LocalMachine(context.workspace);
    this.#workspace = context.workspace;
    this.#remoteSecrets = new RemoteSecrets(context);
  }

  of(project: Project): Machine {
    if (!project.remote) return this.local;
    return new RemoteMachine(project, project.remote.url, this.#workspace, this.#remoteSecrets);
  }

  /** The project's live files, on whichever machine they are. */
  filesOf(project: Project): Promise<FileSource> {
    this.#workspace.projectSecrets.noteUse(project.projectPath);
    return this.of(project).open(project.projectPath);
  }
}
