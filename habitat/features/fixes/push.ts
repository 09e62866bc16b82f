// Sends a task's commit from the host to its own branch. Git runs at most once for a tap: after a
// crash, the remote is asked what happened, and only another tap pushes again.
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { inlineCode, oneLine } from '../../core/base/markdown.ts';
import { shortCommit } from '../../git/checkout.ts';
import { messageAbout, pushLines, titleOf } from './card.ts';
import { openTask, remoteOf, type FixContext } from './context.ts';
import { confirmChange } from './proposal.ts';
import { draftPullRequest } from './review.ts';
import { enter, type Change, type TaskIn } from './task.ts';
import type { WorkOrder } from './transitions.ts';

/** A failure is thrown, and reaches the job's `abandon`. */
export async function pushTask(
  context: FixContext,
  order: WorkOrder,
  signal: AbortSignal,
): Promise<void> {
  const { clock, conversations, database, github, transitions } = context;
  const atomically = (write: (now: TaskIn<'pushing'>) => void, flush = false): void =>
    database.transaction(() => write(transitions.current(order, 'pushing')), { flush });

  const task = transitions.current(order, 'pushing');
  const open = openTask(context, task, signal);
  const remote = remoteOf(open);
  const { commit } = task.change;

  const branches = await remote.branches();
  const there = branches.tips.get(task.branch);
  if (there !== commit) {
    if (task.pushStarted) {
      const message =
        'Jeeves was restarted during the push, and the remote does not have the commit. Tap Push again.';
      throw new JeevesError('PUSH_FAILED', message);
    }
    if (there && !(await open.commits.isOwn(there))) {
      const message = `The remote's ${task.branch} has other commits, and Jeeves never forces. Rename or delete that branch, and tap Push again.`;
      throw new JeevesError('PUSH_FAILED', message);
    }

    // The remote may have changed since the card was made, and so may what is known to be secret.
    const change = await confirmChange(open, branches);
    signal.throwIfAborted();
    if (change.commit !== commit || !mayPush(change, order.ownersCommits)) {
      return atomically((now) => transitions.holdBack(now, change));
    }
    atomically((now) => transitions.tasks.save({ ...now, change, pushStarted: true }), true);
    await remote.push(commit, task.branch);
  }
  const live = task.push?.commit === commit ? task.push.live : undefined;
  const push = { ...task.push, commit, at: clock.now(), live };
  atomically((now) => transitions.tasks.save({ ...now, push }));

  let problem: string | undefined;
  try {
    const draft = await draftPullRequest({ ...open, task: transitions.current(order, 'pushing') });
    push.pullRequest = draft && (await github.openPullRequest(draft));
  } catch (error) {
    signal.throwIfAborted();
    problem = `The branch is pushed, but no pull request was opened. ${oneLine(messageOf(error), 400)}`;
  }

  atomically((now) => {
    const pushed = enter(now, { state: 'pushed', push, problem });
    transitions.show(pushed);
    transitions.record(pushed, `was pushed to ${task.branch} as ${shortCommit(commit)}`);
    const text = [
      `✅ ${titleOf(pushed)}: pushed ${inlineCode(shortCommit(commit))}`,
      ...pushLines(pushed),
      ...(problem ? [`⚠️ ${problem}`] : []),
    ].join('\n');
    conversations.post(pushed.conversation, messageAbout(pushed, text));
  });
}

/** `ownersCommits` is how many of their own commits the owner has agreed to push with it. */
function mayPush({ obstacles, unpushed }: Change, ownersCommits = 0): boolean {
  if (obstacles.length > 0) return false;
  if (!unpushed?.areNeeded) return true;
  return unpushed.obstacles.length === 0 && unpushed.count <= ownersCommits;
}
