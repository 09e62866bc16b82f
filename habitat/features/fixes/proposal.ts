// Turns the model's work into the one commit that a push would publish, and judges it.
//
// The model works on the live checkout's commit, which may have commits under it that the owner has
// not pushed. So the work is carried onto the newest commit that the remote has. Rounds that were
// not pushed are folded into one, so a push holds nothing that its diff does not show.
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import type { Services } from '../services.ts';
import { oneLine } from '../../core/base/wording.ts';
import { signedMessage } from './briefs.ts';
import { TaskCommits } from './commits.ts';
import { Inspection } from './inspection.ts';
import { publishable } from './publishable.ts';
import { Remote, type Branches } from './remote.ts';
import type { Change, Task, Unpushed } from './tasks.ts';

/** What a change is made from. */
export interface Work {
  /** The model's files, as a commit on the task's base. */
  work: string;
  round: number;
  /** Default: what the task's commits say already. */
  message?: string;
}

/** What the remote has of a task. */
interface Standing {
  /** The newest of the owner's commits that it has, and on which branch. */
  shared?: string;
  branch?: string;
  /** The newest of the task's own commits that it has. */
  published?: string;
  /** Markdown on why the remote could not be asked. */
  unasked?: string;
}

const MOST_NAMED = 5;

export class Proposal {
  readonly #services: Services;
  readonly #task: Task;
  readonly #base: string;
  readonly #commits: TaskCommits;
  readonly #remote: Remote;
  readonly #inspection: Inspection;

  constructor(services: Services, task: Task, signal: AbortSignal) {
    const { workspace, projects } = services;
    if (!task.base) throw new Error(`Fix ${task.id} has no base.`);
    this.#services = services;
    this.#task = task;
    this.#base = task.base.commit;
    this.#commits = new TaskCommits(workspace, task, signal);
    this.#remote = new Remote(workspace, projects.get(task.projectId), this.#commits, signal);
    this.#inspection = new Inspection(services, task, this.#commits, signal);
  }

  /** For a card. A remote that does not answer holds up no fix, since a push asks it again. */
  async make(work: Work): Promise<Change> {
    let standing: Standing;
    try {
      standing = await this.#standing(await this.#remote.branches(), this.#base);
    } catch (error) {
      if (!(error instanceof JeevesError)) throw error;
      const { change, push } = this.#task;
      standing = {
        shared: change?.onto ?? this.#base,
        branch: change?.target,
        published: push?.commit,
        unasked: error.code === 'NO_GIT_REMOTE' ? undefined : oneLine(messageOf(error), 300),
      };
    }
    return this.#build(work, standing);
  }

  /** For a push: the change as it has to be now. It keeps its commit if that is still right. */
  async confirm(change: Change, branches: Branches): Promise<Change> {
    const standing = await this.#standing(branches, change.onto ?? this.#base);
    const now = await this.#build(workOf(change), standing);
    // Only a revision clears an obstacle. A log that has been rotated since does not.
    return change.obstacles?.length ? { ...now, obstacles: change.obstacles } : now;
  }

  async #standing(branches: Branches, start: string): Promise<Standing> {
    const { base, branch, change, push } = this.#task;
    const tip = branches.tips.get(branch);
    let published = tip && (await this.#commits.isOwn(tip)) ? tip : undefined;
    // A branch is usually deleted once it has been merged.
    if (!tip && push) {
      const merged = await this.#remote.shared(branches, push.commit, change?.target);
      if (merged?.commit === push.commit) published = push.commit;
    }

    const shared = await this.#remote.shared(branches, start, base?.branch);
    return { shared: shared?.commit, branch: shared?.branch, published };
  }

  async #build({ work, round, message }: Work, standing: Standing): Promise<Change> {
    const commits = this.#commits;
    const base = this.#base;
    const { published, branch: target, unasked } = standing;
    // A branch only moves forward, so a fix that has been pushed stays where it was put.
    const shared = published ? await commits.mergeBase(published, base) : standing.shared;

    const carried = shared && (await commits.carry(base, work, shared));
    const onto = carried ? shared : base;
    const tree = carried || (await commits.treeOf(work));
    const needsOwners = onto !== shared;

    const parents = published ? [published, ...(needsOwners ? [base] : [])] : [onto];
    const commit = await this.#commit(tree, parents, message);
    const parent = needsOwners ? base : (published ?? onto);
    const isAllOut = shared === base || standing.shared === base;

    return {
      commit,
      round,
      work,
      onto,
      target,
      unasked,
      files: await commits.changedFiles(onto, commit),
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

    const words = given ?? (await this.#unpublishedMessages(first));
    const message = signedMessage(publishable(words, this.#services.workspace.masker), id);
    const isSame = change && (await commits.consistsOf(change.commit, tree, parents, message));
    return isSame ? change.commit : commits.commit(tree, parents, message);
  }

  /** The messages of the task's commits that follow `parent`. */
  async #unpublishedMessages(parent: string): Promise<string> {
    const { change } = this.#task;
    if (!change) return '';
    return this.#commits.messages([parent, this.#base], change.commit);
  }

  async #unpushed(shared: string | undefined, areNeeded: boolean): Promise<Unpushed> {
    const { masker } = this.#services.workspace;
    const { count, newest } = await this.#commits.list(shared, this.#base, MOST_NAMED);
    return {
      since: shared,
      count,
      newest: newest.map((line) => masker.text(line)),
      areNeeded,
      obstacles: areNeeded ? await this.#inspection.ofOwnersCommits(shared, this.#base) : [],
    };
  }
}

/** A change that names no work was made on the base, and is its own. */
export function workOf({ work, commit, round }: Change): Work {
  return { work: work ?? commit, round };
}
