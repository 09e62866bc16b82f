// What a task keeps outside the database: a sandbox, and a repository on the host.
import { codeBlock } from '../../core/base/markdown.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { Services } from '../services.ts';
import type { Project } from '../../core/workspace/config.ts';
import { titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import { Tasks, type Task } from './tasks.ts';

export function sandboxOf(
  { bridges }: Services,
  project: Project,
  task: Task,
  base: string,
): Promise<Sandbox> {
  // Numbers start again with a new database, and must not meet an older task's files.
  const name = `fix-${task.id}-${task.createdAt.toString(36)}`;
  return bridges.taskSandbox(project, { name, branch: task.branch, base });
}

/** Deletes a task's sandbox and its commits. Work that was neither pushed nor discarded is kept. */
export async function clearTask(services: Services, task: Task): Promise<void> {
  const project = services.projects.find(task.projectId);
  const sandbox =
    project && task.base && (await sandboxOf(services, project, task, task.base.commit));
  if (task.state === 'pushed' || task.state === 'discarded') {
    await sandbox?.discard();
  } else {
    const kept = await sandbox?.retire();
    const text = kept && `${titleOf(task)} was never pushed, and has expired.\n${codeBlock(kept)}`;
    if (text) services.conversations.post(task.conversation, { text });
  }
  new TaskCommits(services.workspace, task).forget();
  new Tasks(services).update(task.id, { cleared: true });
}
