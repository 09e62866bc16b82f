// Sends a task's commit from the host to its own branch. Git runs at most once for a tap: after a
// crash, the remote is asked what happened, and only another tap pushes again.
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { inlineCode } from '../../core/base/markdown.ts';
import type { Answer } from '../../core/conversation/command.ts';
import type { Services } from '../services.ts';
import { shortCommit } from '../../git/checkout.ts';
import { oneLine } from '../../core/base/wording.ts';
import { pushLines, titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import { Proposal } from './proposal.ts';
import { openPullRequest } from './pull-request.ts';
import { Remote } from './remote.ts';
import { mayPush } from './tasks.ts';
import { Transitions, type WorkOrder } from './transitions.ts';

/** A failure is thrown, and reaches the job's `abandon`. */
export async function pushTask(
  services: Services,
  order: WorkOrder,
  signal: AbortSignal,
): Promise<Answer> {
  const { id, key, ownersCommits } = order;
  const { clock, projects, workspace } = services;
  const transitions = new Transitions(services);
  let task = transitions.tasks.get(id);
  if (task.state !== 'pushing' || task.request !== key || !task.change || !task.base) return;

  const commits = new TaskCommits(workspace, task, signal);
  const remote = new Remote(workspace, projects.get(task.projectId), commits, signal);
  const { commit } = task.change;

  const branches = await remote.branches();
  const there = branches.tips.get(task.branch);
  if (there !== commit) {
    if (task.pushStarted) {
      const message =
        'Jeeves was restarted during the push, and the remote does not have the commit. Tap Push again.';
      throw new JeevesError('PUSH_FAILED', message);
    }
    if (there && !(await commits.isOwn(there))) {
      const message = `The remote's ${task.branch} has other commits, and Jeeves never forces. Rename or delete that branch, and tap Push again.`;
      throw new JeevesError('PUSH_FAILED', message);
    }

    // The remote may have changed since the card was made, and so may what is known to be secret.
    const change = await new Proposal(services, task, signal).confirm(task.change, branches);
    signal.throwIfAborted();
    if (change.commit !== commit || !mayPush(change, ownersCommits)) {
      transitions.holdBack(order, change);
      return;
    }
    transitions.tasks.update(id, { change, pushStarted: true }, { flush: true });
    await remote.push(commit, task.branch);
  }
  const push = { ...task.push, commit, at: clock.now() };
  task = transitions.tasks.update(id, { push });

  let problem: string | undefined;
  try {
    push.pullRequest = await openPullRequest(services, task, signal);
  } catch (error) {
    signal.throwIfAborted();
    problem = `The branch is pushed, but no pull request was opened. ${oneLine(messageOf(error), 400)}`;
  }

  services.database.transaction(() => {
    task = transitions.show(id, { state: 'pushed', push, problem });
    const lines = [
      `✅ ${titleOf(task)}: pushed ${inlineCode(shortCommit(commit))}`,
      ...pushLines(task),
    ];
    if (problem) lines.push(`⚠️ ${problem}`);
    services.conversations.post(task.conversation, {
      text: lines.join('\n'),
      onReply: `/revise ${id}`,
    });
  });
}
