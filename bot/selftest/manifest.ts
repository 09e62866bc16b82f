import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../habitat/internal.ts';

interface Manifest {
  name: string;
  version: string;
  bin: Record<string, string>;
  scripts: Record<string, string>;
  dependencies: Record<string, string>;
}

/** The package.json of an installation. By default, of the one that is running. */
export function readManifest(root = PACKAGE_ROOT): Manifest {
  return JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')) as Manifest;
}

/** Where Node finds a package from this installation, if it does. */
export function folderOfDependency(name: string): string | undefined {
  const places = createRequire(join(PACKAGE_ROOT, 'package.json')).resolve.paths(name) ?? [];
  return places.map((place) => join(place, name)).find((folder) => existsSync(folder));
}
