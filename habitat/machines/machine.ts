import type { FileSource } from '../core/base/file-source.ts';

/**
 * A computer that projects live on: this one, or another behind a bridge. Code above this folder
 * asks a machine what it can do, and never which kind it is.
 */
export interface Machine {
  /** Stands for it in what is stored: `local`, or the host of its bridge. */
  readonly id: string;
  /** How a message names it: "this machine", or its host. */
  readonly name: string;
  /** The files of one of its folders, and the commands that run there. */
  open(folder: string): Promise<FileSource>;
  /** A path as the owner wrote it, with `~` filled in where the machine's home is known. */
  expand(path: string): string;
  /** Where one of its paths is on Jeeves's own disk. Undefined when Jeeves has to ask for it. */
  localPathOf(path: string): string | undefined;
  /** Whether its answers come over a link, which can break and makes each request dear. */
  readonly hasLink: boolean;
  /** Why it cannot be reached. Undefined when it can. */
  probe(): Promise<string | undefined>;
}
