import { join } from 'node:path';
import type { FileSource } from '../core/base/file-source.ts';
import { expandHome } from '../core/base/paths.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import { LocalSource } from './local-source.ts';
import type { Machine } from './machine.ts';
import { privatePathsAt } from './private-paths.ts';

/** The machine that Jeeves runs on. */
export class LocalMachine implements Machine {
  readonly id = 'local';
  readonly name = 'this machine';
  readonly hasLink = false;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Any chat may read a project's logs and status, so what holds a conversation is left out. */
  async open(folder: string): Promise<FileSource> {
    const source = this.folder(folder);
    const closed = privatePathsAt(this.#workspace, folder);
    return closed.length > 0 ? source.without(closed) : source;
  }

  /** A folder with only Jeeves's own state closed off. The caller decides who may read it. */
  folder(root: string): LocalSource {
    const { stateDir, workDir } = this.#workspace;
    // The two secret files are closed under any name, since they may be links to plainer ones.
    const closed = [stateDir, join(workDir, '.env'), join(workDir, 'secrets.json')];
    return new LocalSource(root, { env: this.#workspace.childEnv(), closed });
  }

  expand(path: string): string {
    return expandHome(path, this.#workspace.home);
  }

  localPathOf(path: string): string {
    return path;
  }

  async probe(): Promise<undefined> {}
}
