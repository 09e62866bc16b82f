// Compilers and interpreters that live outside /usr. Only the folders with programs are named: the
// folders above them can hold credentials, as ~/.cargo does.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../../core/base/processes.ts';

interface Manager {
  /** The variable that moves its folder. */
  variable: string;
  /** Its usual folder, under the home folder. */
  folder: string;
  parts: string[];
  /** Whether its shims need the variable to find the folder from another home. */
  needsVariable?: boolean;
}

const SHIMMED = ['bin', 'libexec', 'shims', 'versions', 'version', 'plugins'];

const MANAGERS: Manager[] = [
  { variable: 'NVM_DIR', folder: '.nvm', parts: ['versions'] },
  { variable: 'FNM_DIR', folder: '.local/share/fnm', parts: ['node-versions'] },
  { variable: 'VOLTA_HOME', folder: '.volta', parts: ['bin', 'tools'], needsVariable: true },
  { variable: 'PYENV_ROOT', folder: '.pyenv', parts: SHIMMED, needsVariable: true },
  { variable: 'RBENV_ROOT', folder: '.rbenv', parts: SHIMMED, needsVariable: true },
  { variable: 'CARGO_HOME', folder: '.cargo', parts: ['bin'] },
  {
    variable: 'RUSTUP_HOME',
    folder: '.rustup',
    parts: ['toolchains', 'settings.toml', 'update-hashes', 'downloads', 'tmp'],
    needsVariable: true,
  },
  { variable: 'MISE_DATA_DIR', folder: '.local/share/mise', parts: ['installs'] },
  { variable: 'SDKMAN_DIR', folder: '.sdkman', parts: ['candidates'] },
  { variable: 'BUN_INSTALL', folder: '.bun', parts: ['bin'] },
  { variable: 'DENO_INSTALL', folder: '.deno', parts: ['bin'] },
];

interface Toolchains {
  folders: string[];
  variables: Record<string, string>;
}

export function findToolchains(env: Environment, home: string, extra: string[]): Toolchains {
  const folders = [...extra, ...runningNode()].filter((path) => existsSync(path));
  const variables: Record<string, string> = {};

  for (const { variable, folder, parts, needsVariable } of MANAGERS) {
    const root = env[variable] || join(home, folder);
    const found = parts.map((part) => join(root, part)).filter((path) => existsSync(path));
    folders.push(...found);
    if (needsVariable && found.length > 0) variables[variable] = root;
  }
  return { folders, variables };
}

/** The Node that runs Jeeves may be the only one, wherever it was unpacked. */
function runningNode(): string[] {
  const prefix = dirname(dirname(process.execPath));
  const isOwnFolder = /node[^/]*(\/[\d.]+\/\w+)?$/.test(prefix);
  return isOwnFolder ? ['bin', 'lib', 'include', 'ssl'].map((part) => join(prefix, part)) : [];
}
