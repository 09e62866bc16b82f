import type { FileSource } from '../core/base/file-source.ts';
import type { Project } from '../core/workspace/config.ts';
import type { ProcessTable } from './apps/table.ts';
import type { Endpoint } from './bridge-protocol.ts';
import type { Lookout } from './lookout.ts';
import type { Action, Refusal } from './policy.ts';
import type { Mode } from './settings.ts';

/**
 * A computer that projects live on: this one, or another behind a bridge. Code above this folder
 * asks a machine what it can do, and never which kind it is.
 */
export interface Machine {
  /** Stands for it in what is stored: `local`, its name in `machines`, or the host of its bridge. */
  readonly id: string;
  /** How a message names it: "this machine", or its id. */
  readonly name: string;
  /** Whether its answers come over a link, which can break and makes each request slow. */
  readonly hasLink: boolean;
  /** The bridge that runs on it. A project whose machine has none gets one in a sandbox. */
  readonly bridge?: MachineBridge;
  /** What runs on it. */
  readonly processes: ProcessTable;
  /** The keys that put a new project on it. */
  readonly projectKeys: Pick<Project, 'machine' | 'remote'>;
  /** The files of one of its folders, and the commands that run there. */
  open(folder: string): Promise<FileSource>;
  /** A path as the owner wrote it, with `~` filled in where the machine's home is known. */
  expand(path: string): string;
  /** One of its absolute paths, written so that it names no other machine's: `host:/var/log`. */
  qualify(path: string): string;
  /** Where one of its paths is on Jeeves's own disk. Undefined when Jeeves has to ask for it. */
  localPathOf(path: string): string | undefined;
  /** How much Jeeves may do there. */
  mode(): Promise<Mode>;
  /** Why its mode forbids something, if it does. Ask before you offer it, or ask for approval. */
  refusalOf(action: Action): Promise<Refusal | undefined>;
  /** A new lookout for some of its files. Those of one machine share their requests. */
  lookout(): Lookout;
  /** Why it cannot be reached. Undefined when it can, or has answered a round within `withinMs`. */
  probe(withinMs?: number): Promise<string | undefined>;
}

/** A bridge that serves a machine's live files. */
export interface MachineBridge {
  /** Where an MCP client reaches it. Over SSH it opens no port, and so has none. */
  readonly url?: string;
  /** The name of the secret that holds its token. */
  readonly tokenSecret?: string;
  /** Throws when its token is not set, or would cross the network in the clear. */
  endpoint(): Endpoint;
}
