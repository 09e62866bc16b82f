import { readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createRepository } from '../support/git.ts';
import { createJeeves } from '../support/habitat.ts';
import { startSshd } from '../support/sshd.ts';

export const APP = {
  'STATUS.md': 'All well.',
  'logs/app.log': 'first\nthe key is sk-live-value-1234567\n',
  '.env': 'API_KEY=sk-live-value-1234567',
};

/** Jeeves with the project `app` on the machine `vps`, whose host key is known. */
export async function createOnSsh({ mode, entry = {}, more = [], ...options } = {}) {
  const sshd = await startSshd(options);
  sshd.knowHostKey();
  const app = createRepository(APP, join(sshd.home, 'app'));
  const project = {
    id: 'app',
    machine: 'vps',
    projectPath: app,
    statusFile: 'STATUS.md',
    logPatterns: ['logs/*.log'],
    commands: { restart: 'touch restarted; echo done' },
    ...entry,
  };
  const config = {
    machines: { vps: { ssh: 'vps', mode, home: sshd.home } },
    agents: [project, ...more],
  };
  const jeeves = await createJeeves({ config, env: sshd.env });
  const { machines, projects } = jeeves.services;
  const files = () => machines.filesOf(projects.get('app'));
  return { sshd, jeeves, app, files, machine: machines.find('vps') };
}

/** The ids of the processes that work in a folder of the test's own. */
export function processesIn(folder: string) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && `${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`);
    } catch {
      return false;
    }
  });
}
