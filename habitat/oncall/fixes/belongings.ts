// What a task keeps outside the database: a sandbox, and a repository on the host.
import type { Sandbox } from '../../bridge/sandbox.ts';
import type { Services } from '../../conversation/services.ts';
import type { AgentEntry } from '../../workspace/schema/config.ts';
import { TaskCommits } from './commits.ts';
import { Tasks, type Task } from './tasks.ts';

export function sandboxOf(
  { bridges }: Services,
  project: AgentEntry,
  task: Task,
  base: string,
): Promise<Sandbox> {
  // Numbers start again with a new database, and must not meet an older task's files.
  const name = `fix-${task.id}-${task.createdAt.toString(36)}`;
  return bridges.taskSandbox(project, { name, branch: task.branch, base });
}

/** Deletes a task's sandbox and its commits. */
export async function clearTask(services: Services, task: Task): Promise<void> {
  const project = services.projects.find(task.projectId);
  if (project && task.base)
    await (await sandboxOf(services, project, task, task.base.commit)).discard();
  new TaskCommits(services.workspace, task).forget();
  new Tasks(services).update(task.id, { cleared: true });
}
