import { existsSync } from 'node:fs';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import type { CallContext } from '../core/agent/tool.ts';
import type { Clock } from '../core/base/clock.ts';
import type { Logger } from '../core/base/logger.ts';
import { PACKAGE_ROOT } from '../core/base/paths.ts';
import type { Environment } from '../core/base/processes.ts';
import type { Projects } from '../core/workspace/projects.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import type { Machines } from '../machines/machines.ts';

export interface BridgeContext {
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

export interface ServeOptions extends Waiting {
  /** Off, the loopback port asks for no token. */
  auth?: boolean;
}

/** Exists for as long as the project's bridge is meant to be up. */
export function recordPath(workspace: Workspace, project: Project): string {
  return join(workspace.stateDir, 'bridges', `${project.id}.json`);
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

export function foldersOnPath(env: Environment): string[] {
  return (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter((folder) => isAbsolute(folder));
}

export function findProgram(name: string, env: Environment): string | undefined {
  return foldersOnPath(env)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}
