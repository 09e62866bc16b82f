// The .env files of projects on other machines, read through their bridges so that they can be masked.
import { posix } from 'node:path';
import { MINUTE, type Clock } from '../core/base/clock.ts';
import { decodeText } from '../core/base/decoding.ts';
import { codeOf } from '../core/base/errors.ts';
import { envPlacesIn } from '../core/workspace/project-secrets.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import type { HabitatBridgeClient } from './bridge-client.ts';

const READ_EVERY_MS = MINUTE;
const LARGEST_FILE = 256 * 1024;

/** Reads the files of a project whose folder is `root`, unless that was done a moment ago. Throws if the bridge is down. */
export type LearnSecrets = (
  projectId: string,
  root: string,
  client: HabitatBridgeClient,
) => Promise<void>;

export function remoteSecrets(context: { clock: Clock; workspace: Workspace }): LearnSecrets {
  const { clock, workspace } = context;
  const reads = new Map<string, { at: number; done: Promise<void> }>();

  async function readFolder(client: HabitatBridgeClient, root: string, folder: string) {
    const entries = await unlessRefused(client.listDirectory(posix.join(root, folder)));
    const { files, folders } = envPlacesIn(
      folder,
      (entries ?? []).map(({ name, type }) => ({ name, isDirectory: type === 'directory' })),
    );
    await Promise.all([
      ...files.map(async (file) => {
        const read = await unlessRefused(client.readBytes(posix.join(root, file), 0, LARGEST_FILE));
        if (read) workspace.projectSecrets.learn(decodeText(read.bytes));
      }),
      ...folders.map((inner): Promise<void> => readFolder(client, root, inner)),
    ]);
  }

  return async (projectId, root, client) => {
    const key = `${projectId}:${root}`;
    const at = clock.monotonic();
    const last = reads.get(key);
    if (last && at - last.at < READ_EVERY_MS) return last.done;

    const done = readFolder(client, root, '.').catch((error: unknown) => {
      reads.delete(key);
      throw error;
    });
    reads.set(key, { at, done });
    return done;
  };
}

/** What the bridge may not read is still masked by its shape. */
function unlessRefused<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (codeOf(error) === 'BRIDGE_UNREACHABLE') throw error;
    return undefined;
  });
}
