// What a task keeps outside the database: a sandbox, and a repository on the host.
import { codeBlock } from '../../core/base/markdown.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import type { FixContext } from './context.ts';
import type { Base, Task } from './task.ts';

export function sandboxOf(context: FixContext, project: Project, task: Task, base: Base): Sandbox {
  // Numbers start again with a new database, and must not meet an older task's files.
  const name = `fix-${task.id}-${task.createdAt.toString(36)}`;
  return context.sandboxes.forTask(project, { name, branch: task.branch, base: base.commit });
}

/** Deletes a task's sandbox and its commits. Work that was neither pushed nor discarded is kept. */
export async function clearTask(context: FixContext, task: Task): Promise<void> {
  const project = context.projects.find(task.projectId);
  const sandbox = project && task.base && sandboxOf(context, project, task, task.base);
  if (task.state === 'pushed' || task.state === 'discarded') {
    await sandbox?.discard();
  } else {
    const kept = await sandbox?.retire();
    const text = kept && `${titleOf(task)} was never pushed, and has expired.\n${codeBlock(kept)}`;
    if (text) context.conversations.post(task.conversation, { text });
  }
  new TaskCommits(context.workspace, task).forget();
  if (task.state === 'discarded') context.transitions.tasks.save({ ...task, cleared: true });
}
