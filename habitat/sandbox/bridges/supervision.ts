import { fork } from 'node:child_process';
import { unlessAborted } from '../../core/base/clock.ts';
import { JeevesError, type ErrorResult } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { LocationOptions } from '../../core/workspace/locations.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { programPath } from '../context.ts';
import { RUNTIMES } from '../runtimes/index.ts';
import type { ServeOptions } from './project-bridge.ts';

export interface SupervisorRequest {
  id: string;
  auth?: boolean;
  locations: LocationOptions;
}

export type SupervisorMessage = { progress: string } | { ready: true } | { failure: ErrorResult };

/** Returns once a detached process serves the project's bridge. */
export async function startSupervisor(
  workspace: Workspace,
  { id, secrets = [] }: Project,
  { auth, signal, progress }: ServeOptions,
): Promise<void> {
  // The supervisor reads the work dir for itself, and is given the values that are not stored there.
  const variables = RUNTIMES.flatMap((runtime) => runtime.variables);
  const needed = [...variables, ...secrets].filter((name) => !workspace.secrets.get(name));
  const values = Object.fromEntries(needed.map((name) => [name, workspace.env(name)]));
  const env = { ...workspace.childEnv(), ...values };
  const { envPrefix, workDir, sessionsDir, config } = workspace;
  const locations = { envPrefix, workDir, sessionsDir, configPath: config.path, env };

  const child = fork(programPath('supervisor'), [id], {
    env: workspace.childEnv(),
    cwd: '/',
    execArgv: [],
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const ready = new Promise<void>((resolve, reject) => {
    child.on('message', (message: SupervisorMessage) => {
      if ('progress' in message) progress?.(message.progress);
      else if ('ready' in message) resolve();
      else reject(new JeevesError(message.failure.error, message.failure.message));
    });
    child.on('error', reject).on('disconnect', () => {
      const message = `The supervisor of ${id} ended early. See the logs in ${sessionsDir}.`;
      reject(new JeevesError('BRIDGE_START_FAILED', message));
    });
  });
  child.send({ id, auth, locations } satisfies SupervisorRequest);

  try {
    await unlessAborted(ready, signal);
  } finally {
    if (child.connected) child.disconnect();
    child.unref();
  }
}
