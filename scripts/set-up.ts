// Brings a checkout to the point where it runs. Imports no dependency: there may be none yet.
import { createHash } from 'node:crypto';
import { existsSync, globSync, readFileSync, statSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { systemClock } from '../habitat/base/clock.ts';
import { waitForLock } from '../habitat/base/locks.ts';
import { ROOT, run, say } from './processes.js';

const BUILD_INPUTS = ['{bot,habitat}/**/*.ts', 'scripts/build.ts', 'package{,-lock}.json'];

interface Lockfile {
  packages: Record<string, { version?: string; optional?: boolean }>;
}

/** The environment for npm and the developer's tools, in which `node` is this Node. */
export function toolEnv(): NodeJS.ProcessEnv {
  const folders = [join(ROOT, 'node_modules/.bin'), dirname(process.execPath), process.env.PATH];
  return { ...process.env, PATH: folders.join(delimiter) };
}

/** Installs and builds whatever is missing or stale. A second caller waits, and finds it done. */
export async function setUp({ build = true, force = false } = {}): Promise<void> {
  const needsBuild = (): boolean => build && (force || builtStamp() !== sourceStamp());
  if (hasDependencies() && !needsBuild()) return;

  const release = await waitForLock(join(ROOT, 'dist/.set-up.lock'), systemClock);
  try {
    if (!hasDependencies()) await installDependencies();
    if (!needsBuild()) return;

    // The stamp is taken first, so that an edit during the build calls for another one.
    const stamp = sourceStamp();
    // A process of its own keeps the bundler out of the memory of the bot that starts next.
    await run(process.execPath, [join(ROOT, 'scripts/build.ts'), stamp], {
      stdio: ['ignore', 2, 2],
    });
  } finally {
    release();
  }
}

/** Compares the lockfile with npm's record of what it installed, whoever ran the install. */
function hasDependencies(): boolean {
  const wanted = readJson<Lockfile>('package-lock.json')?.packages ?? {};
  const installed = readJson<Lockfile>('node_modules/.package-lock.json')?.packages;
  return Object.entries(wanted).every(
    ([path, { version, optional }]) => !path || optional || installed?.[path]?.version === version,
  );
}

async function installDependencies(): Promise<void> {
  say('Installing the dependencies. This takes a minute or two.');
  // The flags undo what an outer npm may have left in the environment.
  const flags = ['--include=dev', '--global=false', '--location=project', '--dry-run=false'];
  const quiet = ['--no-audit', '--no-fund', '--loglevel=error', '--prefer-offline'];
  await run('npm', ['ci', '--ignore-scripts', '--prefix', ROOT, ...flags, ...quiet], {
    cwd: ROOT,
    env: toolEnv(),
    stdio: ['ignore', 2, 2],
  });
}

function sourceStamp(): string {
  const hash = createHash('sha256');
  for (const path of globSync(BUILD_INPUTS, { cwd: ROOT }).sort()) {
    const stats = statSync(join(ROOT, path), { throwIfNoEntry: false });
    hash.update(`${path}:${stats?.size}:${stats?.mtimeMs}\n`);
  }
  return hash.digest('hex');
}

function builtStamp(): string | undefined {
  if (!existsSync(join(ROOT, 'dist/main.js'))) return undefined;
  return readJson<{ stamp: string }>('dist/build.json')?.stamp;
}

function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(join(ROOT, path), 'utf8')) as T;
  } catch {
    // A missing or half-written record means the same as a stale one.
    return undefined;
  }
}
