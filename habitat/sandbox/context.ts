import { basename, join } from 'node:path';
import type { CallContext } from '../core/agent/tool.ts';
import type { Clock } from '../core/base/clock.ts';
import type { Logger } from '../core/base/logger.ts';
import { PACKAGE_ROOT } from '../core/base/paths.ts';
import type { Projects } from '../core/workspace/projects.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import type { Machines } from '../machines/machines.ts';

export interface SandboxContext {
  clock: Clock;
  logger: Logger;
  workspace: Workspace;
  projects: Projects;
  machines: Machines;
}

/** For work that may have to build a sandbox first, which can take minutes. */
export interface Waiting {
  signal?: AbortSignal;
  progress?: (text: string) => void;
}

export function waitingOf(call: CallContext): Waiting {
  return { signal: call.signal, progress: (text) => call.progress(text) };
}

export function sandboxesFolder(workspace: Workspace): string {
  return join(workspace.stateDir, 'sandboxes');
}

/** A module of habitat/ that runs as a process: its source, or its own file in a build. */
export function programPath(name: 'supervisor' | 'sandbox/runtimes/dagger-worker'): string {
  return import.meta.filename.endsWith('.ts')
    ? join(PACKAGE_ROOT, 'habitat', `${name}.ts`)
    : join(PACKAGE_ROOT, 'dist', `${basename(name)}.js`);
}

const ENGINE_VARIABLES = ['DAGGER_SESSION_PORT', '_EXPERIMENTAL_DAGGER_RUNNER_HOST'];
export const DAGGER_VARIABLES: string[] = [
  ...ENGINE_VARIABLES,
  'DAGGER_SESSION_TOKEN',
  '_EXPERIMENTAL_DAGGER_CLI_BIN',
];

export function hasDaggerEngine(workspace: Workspace): boolean {
  return ENGINE_VARIABLES.some((name) => workspace.env(name));
}
