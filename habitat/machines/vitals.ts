// How full a machine's disks and memory are. bridge-go/vitals.go reads the same on another machine.
import { existsSync } from 'node:fs';
import { readFile, realpath, stat, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isInside, realPathOf } from '../core/base/paths.ts';
import type { Environment } from '../core/base/processes.ts';

export interface Vitals {
  disks: Disk[];
  /** Only Linux tells. */
  memory?: Memory;
  /** Which of systemd's managers run there. */
  systemd: ('system' | 'user')[];
}

export interface Disk {
  mount: string;
  bytes: Space;
  /** Both are 0 on a file system that makes inodes as it needs them. */
  inodes: Space;
}

/** `free` leaves out what is reserved for root, as `df` does, since an app cannot have it. */
export interface Space {
  used: number;
  free: number;
}

export interface Memory {
  total: number;
  available: number;
  /** For how much of the last minute some process waited for memory, in percent. */
  stalled: number;
}

export interface VitalsQuery {
  /** Their disks count too, whatever kind they are. */
  folders: string[];
  /** With any, nothing outside these folders is looked at, and so not the memory either. */
  under?: string[];
}

/** Not /boot, which no app writes to, and nothing on a network, where a look can hang. */
const WRITABLE_DISK = /^(\S+) (?!\/boot\b)(\S+) (?:ext[234]|xfs|btrfs|zfs|f2fs|bcachefs) rw\b/gm;

export async function readVitals(
  { folders, under = [] }: VitalsQuery,
  env: Environment,
  proc = '/proc',
): Promise<Vitals> {
  const scope = under.map((folder) => realPathOf(folder));
  const isInScope = (path: string): boolean =>
    scope.length === 0 || scope.some((folder) => isInside(folder, path));
  const read = (name: string): Promise<string> =>
    readFile(`${proc}/${name}`, 'utf8').catch(() => '');

  const mounts = await mountsOf(['/', ...folders], await read('self/mounts'));
  const sockets = {
    system: '/run/systemd/system',
    user: `${env.XDG_RUNTIME_DIR ?? `/run/user/${process.getuid?.()}`}/systemd/private`,
  };
  return {
    disks: await Promise.all(mounts.filter(isInScope).map(diskAt)),
    memory: isInScope('/')
      ? memoryIn(await read('meminfo'), await read('pressure/memory'))
      : undefined,
    systemd: (['system', 'user'] as const).filter(
      (manager) => isInScope(sockets[manager]) && existsSync(sockets[manager]),
    ),
  };
}

/** One mount point for each disk, though a disk may be mounted in many places. */
async function mountsOf(folders: string[], table: string): Promise<string[]> {
  const unescape = (path: string): string =>
    path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  const devices = new Map(
    [...table.matchAll(WRITABLE_DISK)].map(([, device, mount = '']) => [unescape(mount), device]),
  );

  const found = new Map<unknown, string>();
  for (const path of [...folders, ...devices.keys()]) {
    // A folder that has gone has an incident of its own, and some mounts are root's alone.
    const place = await mountOf(path).catch(() => undefined);
    const disk = place && (devices.get(place.mount) ?? place.device);
    if (place && !found.has(disk)) found.set(disk, place.mount);
  }
  return [...found.values()];
}

async function mountOf(path: string): Promise<{ mount: string; device: number }> {
  let mount = await realpath(path);
  const { dev: device } = await stat(mount);
  while (mount !== '/' && (await stat(dirname(mount))).dev === device) mount = dirname(mount);
  return { mount, device };
}

async function diskAt(mount: string): Promise<Disk> {
  const { bsize, blocks, bfree, bavail, files, ffree } = await statfs(mount);
  return {
    mount,
    bytes: { used: (blocks - bfree) * bsize, free: bavail * bsize },
    inodes: { used: files - ffree, free: ffree },
  };
}

function memoryIn(meminfo: string, pressure: string): Memory | undefined {
  const total = /^MemTotal: +(\d+)/m.exec(meminfo)?.[1];
  const available = /^MemAvailable: +(\d+)/m.exec(meminfo)?.[1];
  if (!total || !available) return undefined;

  const stalled = Number(/^some .*avg60=([\d.]+)/.exec(pressure)?.[1] ?? 0);
  return { total: Number(total) * 1024, available: Number(available) * 1024, stalled };
}
