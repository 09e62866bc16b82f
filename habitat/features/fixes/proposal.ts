// Turns the model's work into the one commit that a push would publish, and judges it.
//
// The model works on the live checkout's commit, which may have commits under it that the owner has
// not pushed. So the work is carried onto the newest commit that the remote has. Rounds that were
// not pushed are folded into one, so a push holds nothing that its diff does not show.
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { oneLine } from '../../core/base/markdown.ts';
import type { Masker } from '../../core/base/masking.ts';
import type { Branches, ForkPoint, Remote } from '../../git/remote.ts';
import { signedMessage } from './briefs.ts';
import { TaskCommits } from './commits.ts';
import { remoteOf, type FixContext } from './context.ts';
import { Inspection } from './inspection.ts';
import { publishable } from './publishable.ts';
import type { Base, Change, Task, Unpushed } from './task.ts';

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

export class Proposal {
  readonly #masker: Masker;
  readonly #task: Task;
  readonly #base: string;
  readonly #commits: TaskCommits;
  readonly #remote: Remote;
  readonly #inspection: Inspection;

  constructor(context: FixContext, task: Task & { base: Base }, signal: AbortSignal) {
    const { workspace, projects } = context;
    this.#masker = workspace.masker;
    this.#task = task;
    this.#base = task.base.commit;
    this.#commits = new TaskCommits(workspace, task, signal);
    this.#remote = remoteOf(context, projects.get(task.projectId), this.#commits, signal);
    this.#inspection = new Inspection(context, task, this.#commits, signal);
  }

  /** For a card. A remote that does not answer holds up no fix, since a push asks it again. */
  async make(work: Work): Promise<Change> {
    let state: RemoteState;
    try {
      state = await this.#ask(await this.#remote.branches(), this.#base);
    } catch (error) {
      if (!(error instanceof JeevesError)) throw error;
      const { change, push } = this.#task;
      state = {
        shared: change?.onto ?? this.#base,
        branch: change?.target,
        published: push?.commit,
        unasked: error.code === 'NO_GIT_REMOTE' ? undefined : oneLine(messageOf(error), 300),
      };
    }
    return this.#build(work, state);
  }

  /** For a push: the change as it has to be now. It keeps its commit if that is still right. */
  async confirm(change: Change, branches: Branches): Promise<Change> {
    const state = await this.#ask(branches, change.onto);
    const now = await this.#build(change, state);
    // Only a revision clears an obstacle. A log that has been rotated since does not.
    return change.obstacles.length > 0 ? { ...now, obstacles: change.obstacles } : now;
  }

  async #ask(branches: Branches, start: string): Promise<RemoteState> {
    const { base, branch, change, push } = this.#task;
    const tip = branches.tips.get(branch);
    let published = tip && (await this.#commits.isOwn(tip)) ? tip : undefined;
    // A branch is usually deleted once it has been merged.
    if (!tip && push) {
      const merged = await this.#forkPoint(branches, push.commit, change?.target);
      if (merged?.commit === push.commit) published = push.commit;
    }

    const shared = await this.#forkPoint(branches, start, base?.branch);
    return { shared: shared?.commit, branch: shared?.branch, published };
  }

  /**
   * Goes by the remote's branch of this name. Where there is none, as for a branch that was never
   * pushed or a detached HEAD, it goes by the branch that has most of the history.
   */
  async #forkPoint(
    branches: Branches,
    commit: string,
    ownBranch: string | undefined,
  ): Promise<ForkPoint | undefined> {
    const among = (isWanted: (name: string) => boolean) =>
      this.#remote.forkPoint(commit, branches, isWanted);
    if (ownBranch && branches.tips.has(ownBranch)) return among((name) => name === ownBranch);

    const fromDefault = await among((name) => name === branches.defaultBranch);
    if (fromDefault?.commit === commit) return fromDefault;
    // Another fix has not been accepted yet, so nothing is built on it.
    return among((name) => !name.startsWith('jeeves/fix-'));
  }

  async #build({ work, round, message }: Work, state: RemoteState): Promise<Change> {
    const commits = this.#commits;
    const base = this.#base;
    const { published, branch: target, unasked } = state;
    // A branch only moves forward, so a fix that has been pushed stays where it was put.
    const shared = published ? await commits.mergeBase(published, base) : state.shared;

    const carried = shared && (await commits.carry(base, work, shared));
    const onto = carried ? shared : base;
    const tree = carried || (await commits.treeOf(work));
    const needsOwners = onto !== shared;

    const parents = published ? [published, ...(needsOwners ? [base] : [])] : [onto];
    const commit = await this.#commit(tree, parents, message);
    const parent = needsOwners ? base : (published ?? onto);
    const isAllOut = shared === base || state.shared === base;

    const files = await commits.changedFiles(onto, commit);
    if (files.length > MOST_FILES) {
      const why = `The fix touches over ${MOST_FILES} files. Ask for it again without generated ones.`;
      throw new JeevesError('FIX_TOO_LARGE', why);
    }
    return {
      commit,
      round,
      work,
      onto,
      target,
      unasked,
      files,
      ...(await this.#inspection.ofFix(onto, parent, commit)),
      unpushed: isAllOut ? undefined : await this.#unpushed(shared, needsOwners),
    };
  }

  /** The task's commit serves again if it is the same in all but its time. */
  async #commit(tree: string, parents: string[], given: string | undefined): Promise<string> {
    const commits = this.#commits;
    const { id, change } = this.#task;
    const [first = ''] = parents;
    if (parents.length === 1 && tree === (await commits.treeOf(first))) return first;

    const words =
      given ?? (change ? await commits.messages([first, this.#base], change.commit) : '');
    const message = signedMessage(publishable(words, this.#masker), id);
    const isSame = change && (await commits.consistsOf(change.commit, tree, parents, message));
    return isSame ? change.commit : commits.commit(tree, parents, message);
  }

  async #unpushed(shared: string | undefined, areNeeded: boolean): Promise<Unpushed> {
    const { count, newest } = await this.#commits.list(shared, this.#base, MOST_NAMED);
    return {
      since: shared,
      count,
      newest: newest.map((line) => this.#masker.text(line)),
      areNeeded,
      obstacles: areNeeded ? await this.#inspection.ofOwnersCommits(shared, this.#base) : [],
    };
  }
}
