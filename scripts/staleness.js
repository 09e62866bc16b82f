// Whether a checkout is ready to run. Plain JavaScript, because it is asked at every start, and
// Node's TypeScript loader would then stay in the bot's memory.
import { createHash } from 'node:crypto';
import { existsSync, globSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './processes.js';

const BUILD_INPUTS = ['{bot,habitat}/**/*.ts', 'scripts/build.ts', 'package{,-lock}.json'];

/** Compares the lockfile with npm's record of what it installed, whoever ran the install. */
export function hasDependencies() {
  const wanted = readJson('package-lock.json')?.packages ?? {};
  const installed = readJson('node_modules/.package-lock.json')?.packages;
  return Object.entries(wanted).every(
    ([path, { version, optional }]) => !path || optional || installed?.[path]?.version === version,
  );
}

export function isBuildCurrent() {
  const built = existsSync(join(ROOT, 'dist/main.js')) && readJson('dist/build.json');
  return built?.stamp === sourceStamp();
}

export function sourceStamp() {
  const hash = createHash('sha256');
  for (const path of globSync(BUILD_INPUTS, { cwd: ROOT }).sort()) {
    const stats = statSync(join(ROOT, path), { throwIfNoEntry: false });
    hash.update(`${path}:${stats?.size}:${stats?.mtimeMs}\n`);
  }
  return hash.digest('hex');
}

function readJson(path) {
  try {
    return JSON.parse(readFileSync(join(ROOT, path), 'utf8'));
  } catch {
    // A missing or half-written record means the same as a stale one.
    return undefined;
  }
}
