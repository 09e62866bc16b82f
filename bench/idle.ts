// What watches cost while nothing happens.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { appendFileSync, mkdtempDisposableSync } from 'node:fs';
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
  const projects = Array.from({ length: PROJECTS }, (_, index) => {
    const projectPath = join(root.path, `project-${index}`);
    writeFiles(projectPath, { 'logs/app.log': '', 'logs/worker.log': '', '.env': 'PORT=80\n' });
    return { id: `project-${index}`, projectPath, logPatterns: ['logs/*.log'], watch: true };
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

    // A watch that had gone to sleep would be cheap too.
    appendFileSync(join(root.path, 'project-7/logs/app.log'), 'ERROR disk full\n');
    await wait(3000);
    const hasAlerted = services.database.get('SELECT 1 FROM incidents') !== undefined;
    return {
      measure: `${PROJECTS} watched idle projects`,
      result: `${percent.toFixed(2)}% of a core, ${spawned} processes started${hasAlerted ? '' : ', and an error went unnoticed'}`,
      target: 'under 1%, and none',
      met: percent < 1 && spawned === 0 && hasAlerted,
    };
  } finally {
    await services.close();
  }
}

if (import.meta.main) console.table([await measureIdleWatches()]);
