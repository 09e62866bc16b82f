// The answer to Diff: every word that a push would publish.
import { JeevesError } from '../../core/base/errors.ts';
import { codeBlock, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Services } from '../services.ts';
import { shortCommit } from '../../git/checkout.ts';
import { stateOf, titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import { maskPatch } from './patch.ts';
import { draftPullRequest } from './pull-request.ts';
import type { Task } from './tasks.ts';

const LONGEST_INLINE = 3000;

/** The words above the diff are indented, so that `git apply` passes over them. */
export async function reviewOf(
  services: Services,
  task: Task,
  signal: AbortSignal,
): Promise<Reply> {
  const { id, base, change, push } = task;
  if (!base || !change || task.state === 'discarded') {
    throw new JeevesError('NO_COMMIT', `Fix ${id} has no commit to show (${stateOf(task)}).`);
  }

  const commits = new TaskCommits(services.workspace, task, signal);
  const { commit, onto = base.commit, unpushed } = change;
  const draft = push?.pullRequest ? undefined : await draftPullRequest(services, task, signal);
  const quoted = (heading: string, text: string): string =>
    `${heading}:\n${text.replace(/^(?=.)/gm, '    ')}\n`;

  const parts = [quoted('Commit message', await commits.messages(onto, commit))];
  if (draft) parts.push(quoted('Pull request', `${draft.title}\n\n${draft.body}`));
  if (unpushed?.areNeeded) {
    const history = await commits.history(unpushed.since, base.commit);
    parts.push(`Your commits, which would go along:\n${history}\nThe fix:`);
  }
  parts.push(await commits.diff(onto, commit));

  const content = maskPatch(parts.join('\n'), services.workspace.masker);
  const text = `${titleOf(task)} at ${inlineCode(shortCommit(commit))}`;
  const onReply = `/revise ${id}`;
  return content.length > LONGEST_INLINE
    ? { text, onReply, file: { name: `fix-${id}.diff`, content } }
    : { text: `${text}\n${codeBlock(content, 'diff')}`, onReply };
}
