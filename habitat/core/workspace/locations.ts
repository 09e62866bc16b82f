import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parse } from 'dotenv';
import { readTextFile } from '../base/files.ts';
import { expandHome, PACKAGE_ROOT } from '../base/paths.ts';
import type { Environment } from '../base/processes.ts';

export interface LocationOptions {
  /** The prefix of `<PREFIX>_WORK_DIR`, `_SESSIONS_DIR` and `_CONFIG_PATH`. Default: `HABITAT`. */
  envPrefix?: string;
  /** The work dir's name under the home folder. Default: `habitats`. */
  defaultWorkDirName?: string;
  /** The sessions dir's name under the home folder. Default: `habitats-sessions`. */
  defaultSessionsDirName?: string;
  workDir?: string;
  sessionsDir?: string;
  configPath?: string;
  /** Stands in for `process.env`, and for the `.env` beside Jeeves's package.json. */
  env?: Environment;
}

export interface Locations {
  /** This is the one place that falls back on the process's own environment. */
  env: Environment;
  envPrefix: string;
  home: string;
  workDir: string;
  sessionsDir: string;
  configPath: string;
  /** The `.env` files in force, strongest first. Never the current folder's: that may be a project's. */
  envFiles: string[];
}

/** Works out where things are kept, without creating anything. */
export function resolveLocations(options: LocationOptions): Locations {
  const { envPrefix = 'HABITAT', env = process.env } = options;
  const home = env.HOME || homedir();
  const absolute = (path: string, base = '.'): string => resolve(base, expandHome(path, home));

  const packageEnvFile = options.env ? undefined : join(PACKAGE_ROOT, '.env');
  const sharedEnvFile = env[`${envPrefix}_ENV_FILE`] ?? packageEnvFile;
  const envFiles = sharedEnvFile ? [absolute(sharedEnvFile)] : [];

  const locate = (flag: string | undefined, suffix: string, fallback: string): string => {
    const name = `${envPrefix}_${suffix}`;
    const given = flag || env[name];
    if (given) return absolute(given);

    for (const file of envFiles) {
      const saved = parse(readTextFile(file) ?? '')[name];
      if (saved) return absolute(saved, dirname(file));
    }
    return fallback;
  };

  const { defaultWorkDirName = 'habitats', defaultSessionsDirName = 'habitats-sessions' } = options;
  const defaultWorkDir = join(home, defaultWorkDirName);
  const workDir = locate(options.workDir, 'WORK_DIR', defaultWorkDir);
  envFiles.unshift(join(workDir, '.env'));

  // Each work dir gets sessions of its own, or two of them would share their sub-agents' memory.
  const defaultSessionsDir =
    workDir === defaultWorkDir ? join(home, defaultSessionsDirName) : `${workDir}-sessions`;
  const sessionsDir = locate(options.sessionsDir, 'SESSIONS_DIR', defaultSessionsDir);
  const configPath = locate(options.configPath, 'CONFIG_PATH', join(workDir, 'config.json'));
  return { env, envPrefix, home, workDir, sessionsDir, configPath, envFiles };
}
