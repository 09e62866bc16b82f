// Turns the model's work into the one commit that a push would publish, and judges it.
//
// The model works on the live checkout's commit, which may have commits under it that the owner has
// not pushed. So the work is carried onto the newest commit that the remote has. Rounds that were
// not pushed are folded into one, so a push holds nothing that its diff does not show.
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { oneLine } from '../../core/base/markdown.ts';
import type { Branches } from '../../git/remote.ts';
import { signedMessage } from './briefs.ts';
import { remoteOf, type BegunTask, type OpenTask } from './context.ts';
import { inspectFix, inspectOwnersCommits } from './inspection.ts';
import { publishable } from './publishable.ts';
import type { Change, Unpushed } from './task.ts';

/** What a change is made from. */
export interface Work extends Pick<Change, 'work' | 'round'> {
  /** Default: what the task's commits say already. */
  message?: string;
}

/** What the remote has of a task. */
interface RemoteState {
  /** The newest of the owner's commits that it has, and on which branch. */
  shared?: string;
  branch?: string;
  /** The newest of the task's own commits that it has. */
  published?: string;
  /** Markdown on why the remote could not be asked. */
  unasked?: string;
}

const MOST_NAMED = 5;
const MOST_FILES = 2000;

/** Makes the change for a card. It does without a remote that is down, since a push asks again. */
export async function proposeChange(open: BegunTask, work: Work): Promise<Change> {
  const { base, change, push } = open.task;
  let state: RemoteState;
  try {
    state = await remoteStateOf(open, await remoteOf(open).branches(), base.commit);
  } catch (error) {
    if (!(error instanceof JeevesError)) throw error;
    state = {
      shared: change?.onto ?? base.commit,
      branch: change?.target,
      published: push?.commit,
      unasked: error.code === 'NO_GIT_REMOTE' ? undefined : oneLine(messageOf(error), 300),
    };
  }
  return build(open, work, state);
}

/** For a push: the task's change as it has to be now. It keeps its commit if that is still right. */
export async function confirmChange(open: OpenTask, branches: Branches): Promise<Change> {
  const { change } = open.task;
  const now = await build(open, change, await remoteStateOf(open, branches, change.onto));
  // An obstacle stays until a revision, even if the log that held an address has been rotated away.
  return change.obstacles.length > 0 ? { ...now, obstacles: change.obstacles } : now;
}

async function remoteStateOf(
  open: BegunTask,
  branches: Branches,
  start: string,
): Promise<RemoteState> {
  const { base, branch, change, push } = open.task;
  const remote = remoteOf(open);

  // This goes by the remote's branch of the same name. Where there is none, as for a branch that was
  // never pushed or a detached HEAD, it goes by the branch that has most of the history.
  const forkPoint = async (commit: string, own: string | undefined) => {
    const isThere = own && branches.tips.has(own);
    const likeliest = isThere ? own : branches.defaultBranch;
    const found = await remote.forkPoint(commit, branches, (name) => name === likeliest);
    if (isThere || found?.commit === commit) return found;
    // Another fix has not been accepted yet, so nothing is built on it.
    return remote.forkPoint(commit, branches, (name) => !name.startsWith('jeeves/fix-'));
  };

  const tip = branches.tips.get(branch);
  let published = tip && (await open.commits.isOwn(tip)) ? tip : undefined;
  // A branch is usually deleted once it has been merged.
  if (!tip && push && (await forkPoint(push.commit, change?.target))?.commit === push.commit) {
    published = push.commit;
  }
  const shared = await forkPoint(start, base.branch);
  return { shared: shared?.commit, branch: shared?.branch, published };
}

async function build(open: BegunTask, made: Work, state: RemoteState): Promise<Change> {
  const { commits } = open;
  const { work, round, message } = made;
  const { published, branch: target, unasked } = state;
  const base = open.task.base.commit;
  // A branch only moves forward, so a fix that has been pushed stays where it was put.
  const shared = published ? await commits.mergeBase(published, base) : state.shared;

  const carried = shared && (await commits.carry(base, work, shared));
  const onto = carried ? shared : base;
  const tree = carried || (await commits.treeOf(work));
  const needsOwners = onto !== shared;

  const parents = published ? [published, ...(needsOwners ? [base] : [])] : [onto];
  const commit = await commitTree(open, tree, parents, message);
  const files = await commits.changedFiles(onto, commit);
  if (files.length > MOST_FILES) {
    const why = `The fix touches over ${MOST_FILES} files. Ask for it again without generated ones.`;
    throw new JeevesError('FIX_TOO_LARGE', why);
  }

  const findings = await inspectFix(open, onto, needsOwners ? base : (published ?? onto), commit);
  const isAllOut = shared === base || state.shared === base;
  const unpushed = isAllOut ? undefined : await unpushedAfter(open, needsOwners, shared);
  return { commit, round, work, onto, target, unasked, files, ...findings, unpushed };
}

/** Reuses the task's commit if a new one would differ from it only in its time. */
async function commitTree(
  { commits, task: { id, base, change }, workspace }: BegunTask,
  tree: string,
  parents: string[],
  given: string | undefined,
): Promise<string> {
  const [first = ''] = parents;
  if (parents.length === 1 && tree === (await commits.treeOf(first))) return first;

  const words = given ?? (change && (await commits.messages([first, base.commit], change.commit)));
  const message = signedMessage(publishable(words ?? '', workspace.masker), id);
  const isSame = change && (await commits.consistsOf(change.commit, tree, parents, message));
  return isSame ? change.commit : commits.commit(tree, parents, message);
}

async function unpushedAfter(
  open: BegunTask,
  areNeeded: boolean,
  since?: string,
): Promise<Unpushed> {
  const { commits, task, workspace } = open;
  const { count, newest } = await commits.list(since, task.base.commit, MOST_NAMED);
  const obstacles = areNeeded ? await inspectOwnersCommits(open, since) : [];
  return { since, count, newest: workspace.masker.value(newest), areNeeded, obstacles };
}
