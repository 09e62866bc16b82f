// For figures that need this process's own processor time, or no Telegram.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Services } from '../habitat/features/services.ts';
import { openServices } from '../habitat/habitat.ts';

export function openWith(workDir: string, agents: object[], more: object = {}): Services {
  mkdirSync(workDir);
  writeFileSync(join(workDir, 'config.json'), JSON.stringify({ agents }));
  const env = { PATH: process.env.PATH, HOME: workDir, ...more };
  return openServices({ workDir, sessionsDir: `${workDir}-sessions`, env });
}

export function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}
