// What a bubblewrap sandbox costs, against the same work done with no sandbox.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Sandbox } from '../habitat/sandbox/sandbox.ts';
import { openServices } from '../habitat/habitat.ts';
import { median, ratio, type Figure } from './figures.ts';

const STARTS = 20;
const COMMANDS = 200;

export async function measure(): Promise<Figure[]> {
  const root = mkdtempSync(join(tmpdir(), 'jeeves-bench-'));
  createProject(root);
  const services = openServices({
    workDir: root,
    sessionsDir: join(root, 'sessions'),
    env: process.env,
  });

  try {
    const sandbox = services.sandboxes.of(services.projects.get('app'));
    await sandbox.run('true');
    return [await measureStart(sandbox), await measureCommand(sandbox)];
  } finally {
    await services.close();
    rmSync(root, { recursive: true, force: true });
  }
}

/** From stopped to an answer, with the look for new commits that every start includes. */
async function measureStart(sandbox: Sandbox): Promise<Figure> {
  const times = await alternate(STARTS, {
    before: () => sandbox.stop(),
    ours: () => sandbox.use((client) => client.connect()),
    theirs: () => runDirectly(process.execPath, ['-e', '']),
  });
  return ratio('Start of a provisioned bridge', {
    ...times,
    unit: 'ms',
    limit: 3,
    of: 'a bare Node start',
  });
}

async function measureCommand(sandbox: Sandbox): Promise<Figure> {
  const times = await sandbox.use((client) =>
    alternate(COMMANDS, {
      ours: () => client.execute('true'),
      theirs: () => runDirectly('true', []),
    }),
  );
  return ratio('A warm exec_run of true', { ...times, unit: 'ms', limit: 3, of: 'a direct spawn' });
}

type Work = () => Promise<unknown>;

/** Takes turns, so that a change in the machine's load reaches both sides. */
async function alternate(rounds: number, work: { before?: Work; ours: Work; theirs: Work }) {
  const times = { ours: [] as number[], theirs: [] as number[] };
  for (let round = 0; round < rounds; round++) {
    await work.before?.();
    for (const side of ['theirs', 'ours'] as const) {
      const start = performance.now();
      await work[side]();
      times[side].push(performance.now() - start);
    }
  }
  return { ours: median(times.ours), theirs: median(times.theirs) };
}

function runDirectly(program: string, args: string[]): Promise<unknown> {
  // Variables such as NODE_EXTRA_CA_CERTS would slow the side that we compare against.
  return once(spawn(program, args, { env: { PATH: '/usr/bin:/bin' } }), 'close');
}

function createProject(root: string): void {
  const app = join(root, 'app');
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), '{}');
  const identity = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com'];
  for (const args of [['init'], ['add', '.'], ['commit', '--no-gpg-sign', '-m', 'Start']]) {
    execFileSync('git', [...identity, ...args], { cwd: app, stdio: 'ignore' });
  }

  const bridgeProvisioning = { setupCommands: ['mkdir node_modules'] };
  const agents = [{ id: 'app', projectPath: app, bridgeProvisioning }];
  writeFileSync(join(root, 'config.json'), JSON.stringify({ agents, bridgeRuntime: 'bubblewrap' }));
}
