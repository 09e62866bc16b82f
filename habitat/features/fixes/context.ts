import { Remote } from '../../git/remote.ts';
import type { GitHub } from '../github/index.ts';
import type { Incidents } from '../incidents/index.ts';
import type { Services } from '../services.ts';
import type { Timeline } from '../timeline/index.ts';
import { TaskCommits } from './commits.ts';
import type { Base, Task, TaskWithCommit } from './task.ts';
import type { Transitions } from './transitions.ts';

/** What the files of this feature work with. */
export interface FixContext extends Pick<
  Services,
  | 'agents'
  | 'clock'
  | 'conversations'
  | 'database'
  | 'logger'
  | 'machines'
  | 'projects'
  | 'sandboxes'
  | 'workspace'
> {
  github: GitHub;
  incidents: Incidents;
  timeline: Timeline;
  transitions: Transitions;
}

/** One task with its commits at hand, for the work that git does on it. */
export interface OpenTask<T extends Task = TaskWithCommit> extends FixContext {
  task: T;
  commits: TaskCommits;
  signal: AbortSignal;
}

export type BegunTask = OpenTask<Task & { base: Base }>;

export function openTask<T extends Task>(
  context: FixContext,
  task: T,
  signal: AbortSignal,
): OpenTask<T> {
  return { ...context, task, signal, commits: new TaskCommits(context.workspace, task, signal) };
}

/** The remote that the task is pushed to. */
export function remoteOf({ task, commits, signal, ...context }: BegunTask): Remote {
  const project = context.projects.get(task.projectId);
  const checkout = context.machines.of(project).localPathOf(project.projectPath);
  const env = context.workspace.childEnv();
  return new Remote(project, { repository: commits, checkout, env, signal });
}
