// A throwaway sandbox lies over its image and copies only the files that it changes, so it starts at
// once however large the dependencies are. No write ever reaches the image.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from '../../../core/base/files.ts';
import { PATHS } from '../runtime.ts';
import { HOME, tryJail, type Bubblewrap } from './jail.ts';

/** The folders that an image and a sandbox keep on the host, and where a jail has them. */
export const OWN_FOLDERS = { workspace: PATHS.workspace, home: HOME };

/** Undefined where bubblewrap, the kernel or the file system has no overlays. The image is then copied. */
export async function overlayMounts(
  { program, hasOverlays }: Bubblewrap,
  image: string,
  folder: string,
): Promise<string[] | undefined> {
  if (!hasOverlays || existsSync(join(folder, 'workspace'))) return undefined;

  const mounts = Object.entries(OWN_FOLDERS).flatMap(([name, path]) => {
    const layers = [join(folder, `${name}-changes`), join(folder, `${name}-work`)];
    for (const layer of layers) makePrivateFolder(layer);
    return ['--overlay-src', join(image, name), '--overlay', ...layers, path];
  });
  return (await tryJail(program, mounts)).exitCode === 0 ? mounts : undefined;
}
