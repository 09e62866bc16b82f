// What a process under bubblewrap can see. It starts from nothing: whatever is not named here does
// not exist for it.
import { existsSync, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { isInside, realPathOf } from '../../../core/base/paths.ts';
import {
  findProgram,
  foldersOnPath,
  runProcess,
  type Environment,
} from '../../../core/base/processes.ts';
import { DEPENDENCY_PATH, SANDBOX_VARIABLES } from '../runtime.ts';
import { findToolchains } from './toolchains.ts';

export const HOME = '/home/sandbox';
/** Even root's sandbox runs as an ordinary user, so that tools do not try what only root may do. */
const USER_ID = '1000';
const TMPFS_BYTES = 1024 ** 3;

export const ETC_FILES = {
  passwd: `root:x:0:0::/root:/bin/sh\nsandbox:x:${USER_ID}:${USER_ID}::${HOME}:/bin/sh\n`,
  group: `root:x:0:\nsandbox:x:${USER_ID}:\n`,
  hosts: '127.0.0.1 localhost sandbox\n::1 localhost\n',
};

const SYSTEM_FOLDERS = ['/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];

const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/usr/games'];

/** The parts of /etc that programs need and that hold no secret. */
const PUBLIC_ETC =
  /^(alternatives|ld\.so\..*|localtime|timezone|os-release|debian_version|nsswitch\.conf|protocols|services|mime\.types|magic.*|fonts|terminfo|ca-certificates|crypto-policies|java.*|perl|python.*|php|ImageMagick.*|chromium.*)$/;
const MORE_ETC = [
  'ssl/certs',
  'ssl/cert.pem',
  'ssl/openssl.cnf',
  'pki/ca-trust',
  'pki/tls/certs',
  'maven/m2.conf',
  'maven/logging',
];

export interface Bubblewrap {
  program: string;
  /** True from version 0.11. */
  hasOverlays: boolean;
  /** True from version 0.7. */
  hasSizes: boolean;
}

export interface JailOptions {
  hostEnv: Environment;
  home: string;
  toolchains: string[];
  /** Folders that stay hidden even when they lie in a visible one, as under /usr/src. */
  hidden: string[];
  /** The folder with `ETC_FILES`. */
  etc: string;
  /** A folder of unpacked apt packages. */
  aptLayer?: string;
}

export interface Jail {
  args: string[];
  env: Record<string, string>;
}

const ISOLATION = [
  ['--unshare-all', '--unshare-user', '--uid', USER_ID, '--gid', USER_ID, '--cap-drop', 'ALL'],
  // A jail is spawned detached, so it has no terminal. With --new-session it would also leave its
  // process group, and could outlive a stop that comes while it starts.
  ['--hostname', 'sandbox', '--die-with-parent'],
  ['--proc', '/proc', '--dev', '/dev'],
].flat();

/** Finds bubblewrap and tries it. The error says what to install or allow. */
export async function probeBubblewrap(env: Environment): Promise<Bubblewrap> {
  if (process.platform !== 'linux') throw new Error('bubblewrap works on Linux only.');
  const program = findProgram('bwrap', env);
  if (!program) throw new Error('Install bubblewrap (apt install bubblewrap).');

  const [help, tried] = await Promise.all([
    runProcess(program, ['--help'], { env: {} }),
    tryJail(program, []),
  ]);
  if (tried.exitCode !== 0) {
    throw new Error(
      `bubblewrap does not work here (${tried.stderr.trim()}). Allow unprivileged user ` +
        'namespaces: docs/bridges.md says how.',
    );
  }
  return {
    program,
    hasOverlays: help.stdout.includes('--ro-overlay'),
    hasSizes: help.stdout.includes('--size'),
  };
}

/** Starts and ends the smallest jail that has these mounts, to learn whether the kernel allows it. */
export function tryJail(program: string, mounts: string[]): ReturnType<typeof runProcess> {
  const system = ['--ro-bind', '/usr', '/usr', ...systemFolders()];
  return runProcess(program, [...ISOLATION, ...system, ...mounts, '/bin/sh', '-c', ':'], {
    env: {},
  });
}

/** A jail that holds the system and its toolchains. `startBridge` adds /tmp and the network. */
export function buildJail(bubblewrap: Bubblewrap, options: JailOptions): Jail {
  const { hostEnv, aptLayer } = options;
  const toolchains = findToolchains(hostEnv, options.home, options.toolchains);
  const visible = ['/usr', ...SYSTEM_FOLDERS, ...toolchains.folders];
  const isVisible = (path: string): boolean => visible.some((folder) => isInside(folder, path));

  const hidden = options.hidden
    .map((folder) => realPathOf(folder))
    .filter((folder) => isVisible(folder) && !visible.includes(folder) && existsSync(folder));

  const args = [
    ...ISOLATION,
    ...tmpfs(bubblewrap, '/dev/shm'),
    '--remount-ro',
    '/dev',
    ...usrFolder(bubblewrap, aptLayer),
    ...systemFolders(),
    ...etcFiles(options),
    ...showAndHide(toolchains.folders, hidden),
  ];

  const path = [
    DEPENDENCY_PATH,
    ...['.local/bin', '.cargo/bin', 'go/bin'].map((folder) => join(HOME, folder)),
    // Version managers put links on the PATH.
    ...foldersOnPath(hostEnv)
      .filter((folder) => existsSync(folder))
      .map((folder) => (isVisible(folder) ? folder : realPathOf(folder)))
      .filter(isVisible),
    ...SYSTEM_PATH,
    dirname(process.execPath),
  ];
  const env: Record<string, string> = {
    ...SANDBOX_VARIABLES,
    ...toolchains.variables,
    HOME,
    USER: 'sandbox',
    LANG: 'C.UTF-8',
    PATH: [...new Set(path)].join(delimiter),
    npm_config_prefix: join(HOME, '.local'),
  };

  if (aptLayer && !bubblewrap.hasOverlays) {
    const triplet = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-linux-gnu`;
    env.PATH += ':/opt/apt/usr/bin:/opt/apt/usr/sbin:/opt/apt/usr/games';
    env.LD_LIBRARY_PATH = `/opt/apt/usr/lib/${triplet}:/opt/apt/usr/lib`;
  }
  return { args, env };
}

/** A folder in memory, of a limited size where bubblewrap can limit it. */
export function tmpfs({ hasSizes }: Bubblewrap, path: string): string[] {
  return [...(hasSizes ? ['--size', String(TMPFS_BYTES)] : []), '--tmpfs', path];
}

/** A later mount covers an earlier one, so the outer folders come first. */
function showAndHide(shown: string[], hidden: string[]): string[] {
  return [...new Set([...shown, ...hidden])]
    .sort((a, b) => a.length - b.length)
    .flatMap((path) => (shown.includes(path) ? ['--ro-bind', path, path] : ['--tmpfs', path]));
}

function usrFolder({ hasOverlays }: Bubblewrap, aptLayer: string | undefined): string[] {
  const plain = ['--ro-bind', '/usr', '/usr'];
  if (!aptLayer) return plain;

  const added = join(aptLayer, 'usr');
  return hasOverlays
    ? ['--overlay-src', '/usr', '--overlay-src', added, '--ro-overlay', '/usr']
    : [...plain, '--ro-bind', added, '/opt/apt/usr'];
}

/** On most systems these are links into /usr, and have to stay so for the overlay to reach them. */
function systemFolders(): string[] {
  return SYSTEM_FOLDERS.filter((folder) => existsSync(folder)).flatMap((folder) =>
    lstatSync(folder).isSymbolicLink()
      ? ['--symlink', readlinkSync(folder), folder]
      : ['--ro-bind', folder, folder],
  );
}

function etcFiles({ etc, aptLayer }: JailOptions): string[] {
  const sources = new Map<string, string>();
  const layerEtc = aptLayer && join(aptLayer, 'etc');
  if (layerEtc && existsSync(layerEtc)) {
    for (const name of readdirSync(layerEtc)) sources.set(name, layerEtc);
  }
  for (const name of readdirSync('/etc')) if (PUBLIC_ETC.test(name)) sources.set(name, '/etc');
  for (const name of MORE_ETC) {
    sources.delete(name.split('/')[0] ?? '');
    sources.set(name, '/etc');
  }
  for (const name of Object.keys(ETC_FILES)) sources.set(name, etc);

  return [...sources].flatMap(([name, from]) => [
    '--ro-bind-try',
    join(from, name),
    `/etc/${name}`,
  ]);
}
