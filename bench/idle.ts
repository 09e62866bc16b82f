// What watches cost while nothing happens. Each project has two logs and a running app.
import { spawn } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { appendFileSync, copyFileSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as wait } from 'node:timers/promises';
import { writeFiles } from '../bot/selftest/fixture.ts';
import type { Figure } from './figures.ts';
import { cpuSeconds, openWith } from './in-process.ts';

const PROJECTS = 100;
/** Long enough to take in two rounds of the half-minute checks. */
const SECONDS = 60;

export async function measureIdleWatches(): Promise<Figure> {
  using root = mkdtempDisposableSync(join(tmpdir(), 'jeeves-bench-'));
  using running = new DisposableStack();
  const app = join(root.path, 'shopd');
  copyFileSync('/bin/sleep', app);

  const projects = Array.from({ length: PROJECTS }, (_, index) => {
    const projectPath = join(root.path, `project-${index}`);
    writeFiles(projectPath, { 'logs/app.log': '', 'logs/worker.log': '', '.env': 'PORT=80\n' });
    running.use(spawn(app, ['300'], { cwd: projectPath, stdio: 'ignore' }));
    const apps = [{ manager: 'process', name: 'shopd' }];
    return { id: `project-${index}`, projectPath, logPatterns: ['logs/*.log'], apps, watch: true };
  });
  const services = openWith(join(root.path, 'work'), projects, { JEEVES_APPS_UNDER: root.path });
  let spawned = 0;
  const count = (): number => spawned++;

  try {
    services.startBackground();
    await wait(20_000);
    subscribe('child_process', count);
    const start = cpuSeconds();
    await wait(SECONDS * 1000);
    const percent = (100 * (cpuSeconds() - start)) / SECONDS;
    unsubscribe('child_process', count);

    // A watch that had gone to sleep, or had not found its app, would be cheap too.
    const incidents = (): number => services.database.all('SELECT 1 FROM incidents').length;
    const before = incidents();
    appendFileSync(join(root.path, 'project-7/logs/app.log'), 'ERROR disk full\n');
    await wait(3000);
    if (before !== 0 || incidents() !== 1) {
      throw new Error(`Expected no incident and then one, and got ${before} and ${incidents()}.`);
    }
    return {
      measure: `${PROJECTS} watched idle projects`,
      result: `${percent.toFixed(2)}% of a core, ${spawned} processes started`,
      target: 'under 1%, and none',
      met: percent < 1 && spawned === 0,
    };
  } finally {
    await services.close();
  }
}

if (import.meta.main) console.table([await measureIdleWatches()]);
