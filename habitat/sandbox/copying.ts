import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { JeevesError } from '../core/base/errors.ts';
import { isSecretPath } from '../core/base/paths.ts';
import { formatBytes } from '../core/base/text.ts';
import type { HabitatBridgeClient } from '../machines/bridge-client.ts';

const LARGEST_SKILL = 32 * 1024 * 1024;

/** Each plain file under a folder, with a stamp that changes when it does. Links are left out. */
export async function listFiles(folder: string): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const path = join(entry.parentPath, entry.name);
    const { size, mtimeMs } = await stat(path);
    files.set(relative(folder, path), `${size}:${mtimeMs}`);
  }
  return files;
}

/** Copies a skill's files through a bridge, without its .git folder or any secret file. */
export async function copySkill(
  client: HabitatBridgeClient,
  folder: string,
  target: string,
): Promise<void> {
  let total = 0;
  for (const path of (await listFiles(folder)).keys()) {
    if (path.split('/').includes('.git') || isSecretPath(path)) continue;

    const { size, mode } = await stat(join(folder, path));
    total += size;
    if (total > LARGEST_SKILL) {
      const message = `${folder} holds over ${formatBytes(LARGEST_SKILL)}. Keep less in a skill.`;
      throw new JeevesError('FILE_TOO_LARGE', message);
    }
    const executable = (mode & 0o100) !== 0;
    await client.writeFile(`${target}/${path}`, await readFile(join(folder, path)), { executable });
  }
}
