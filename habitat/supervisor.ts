// The detached process that keeps one bridge up after `agent start` has returned.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SECOND, systemClock as clock } from './core/base/clock.ts';
import { toErrorResult } from './core/base/errors.ts';
import { createFileLogger } from './core/base/logger.ts';
import { Projects } from './core/workspace/projects.ts';
import { Bridges } from './sandbox/bridges.ts';
import { recordPath } from './sandbox/context.ts';
import type { SupervisorMessage, SupervisorRequest } from './sandbox/supervision.ts';
import { openWorkspace } from './workspace.ts';
import { createMachines } from './machines/machines.ts';

const RECORD_CHECK_MS = 5 * SECOND;

function send(message: SupervisorMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, undefined, {}, () => resolve()));
}

const [{ id, auth, locations }] = (await once(process, 'message')) as [SupervisorRequest];
const workspace = openWorkspace(locations);
const logger = createFileLogger(
  join(workspace.stateDir, 'logs/jeeves.log'),
  clock,
  workspace.masker,
);
const projects = new Projects(workspace);
const machines = createMachines({ clock, workspace });
const bridges = new Bridges({ clock, logger, workspace, projects, machines });

const ending = new AbortController();
const end = (): void => ending.abort();
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, end);
// Whoever asked for the bridge has given up on it, if they leave before it is up.
process.on('disconnect', end);

try {
  const project = projects.get(id);
  const endpoints = await bridges.endpoints();
  await endpoints.serve(project, {
    auth,
    signal: ending.signal,
    progress: (progress) => void send({ progress }),
    onEnd: end,
  });
  process.off('disconnect', end);
  await send({ ready: true });

  // A bridge does not outlive its project, or its work dir.
  const isWanted = (): boolean => existsSync(recordPath(workspace, project)) && !!projects.find(id);
  setInterval(() => isWanted() || end(), RECORD_CHECK_MS);
  const isOurs = endpoints.record(project)?.supervisorPid === process.pid;
  if (isOurs && !ending.signal.aborted) await once(ending.signal, 'abort');
} catch (error) {
  await send({ failure: toErrorResult(error, 'BRIDGE_START_FAILED') });
}
await bridges.close();
process.exit();
