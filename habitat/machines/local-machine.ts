import type { FileSource } from '../core/base/file-source.ts';
import { expandHome } from '../core/base/paths.ts';
import type { Environment } from '../core/base/processes.ts';
import { LocalSource } from './local-source.ts';
import type { Machine } from './machine.ts';

interface LocalMachineOptions {
  home: string;
  /** The environment of the commands that it runs. */
  env(): Environment;
  /** Jeeves's own state, which no tool opens. */
  closed?: string[];
  /** The paths in or around a folder that hold the words of a conversation. */
  privatePathsAt?(folder: string): string[];
}

/** The machine that Jeeves runs on. */
export class LocalMachine implements Machine {
  readonly id = 'local';
  readonly name = 'this machine';
  readonly hasLink = false;
  readonly #options: LocalMachineOptions;

  constructor(options: LocalMachineOptions) {
    this.#options = options;
  }

  /** Any chat may read a project's logs and status, so what holds a conversation is left out. */
  async open(folder: string): Promise<FileSource> {
    const source = this.folder(folder);
    const closed = this.#options.privatePathsAt?.(folder) ?? [];
    return closed.length > 0 ? source.without(closed) : source;
  }

  /** A folder with only Jeeves's own state closed off. The caller decides who may read it. */
  folder(root: string): LocalSource {
    return new LocalSource(root, { env: this.#options.env(), closed: this.#options.closed });
  }

  expand(path: string): string {
    return expandHome(path, this.#options.home);
  }

  qualify(path: string): string {
    return path;
  }

  localPathOf(path: string): string {
    return path;
  }

  async probe(): Promise<undefined> {}
}
