// The answer to Diff: every word that a push would publish.
import { JeevesError } from '../../core/base/errors.ts';
import { codeBlock, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import { shortCommit } from '../../git/checkout.ts';
import { stateOf, titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import type { FixContext } from './context.ts';
import { maskPatch } from './patch.ts';
import { draftPullRequest } from './pull-request.ts';
import type { Task } from './task.ts';

const LONGEST_INLINE = 3000;

/** The words above the diff are indented, so that `git apply` passes over them. */
export async function reviewOf(
  context: FixContext,
  task: Task,
  signal: AbortSignal,
): Promise<Reply> {
  if (!task.change || task.state === 'discarded') {
    throw new JeevesError('NO_COMMIT', `Fix ${task.id} has no commit to show (${stateOf(task)}).`);
  }

  const { id, base, change, push } = task;
  const commits = new TaskCommits(context.workspace, task, signal);
  const { commit, onto, unpushed } = change;
  const draft = push?.pullRequest ? undefined : await draftPullRequest(context, task, signal);
  const quoted = (heading: string, text: string): string =>
    `${heading}:\n${text.replace(/^(?=.)/gm, '    ')}\n`;

  const parts = [quoted('Commit message', await commits.messages(onto, commit))];
  if (draft) parts.push(quoted('Pull request', `${draft.title}\n\n${draft.body}`));
  if (unpushed?.areNeeded) {
    const history = await commits.history(unpushed.since, base.commit);
    parts.push(`Your commits, which would go along:\n${history}\nThe fix:`);
  }
  parts.push(await commits.diff(onto, commit));

  const content = maskPatch(parts.join('\n'), context.workspace.masker);
  const text = `${titleOf(task)} at ${inlineCode(shortCommit(commit))}`;
  const onReply = `/revise ${id}`;
  return content.length > LONGEST_INLINE
    ? { text, onReply, file: { name: `fix-${id}.diff`, content } }
    : { text: `${text}\n${codeBlock(content, 'diff')}`, onReply };
}
