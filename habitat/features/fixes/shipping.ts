// What a deploy needs of a fix: whether it may go live, its commits, and its way to the remote.
import { readFileSync, rmSync } from 'node:fs';
import { DAY } from '../../core/base/clock.ts';
import { codeOf, JeevesError } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { shortCommit } from '../../git/checkout.ts';
import { unlessNo } from '../../git/repository.ts';
import { gitAt } from '../../git/run.ts';
import { TaskCommits } from './commits.ts';
import { openTask, remoteOf, type FixContext } from './context.ts';
import { inspectFix } from './inspection.ts';
import type { Task, TaskIn, TaskWithCommit } from './task.ts';

const AWAITED_FOR_MS = 30 * DAY;
const MOST_COMPARED_FILES = 200;

/** Throws unless the task may go live. `commit` is the one that the owner was shown. */
export function shippable(task: Task, commit = task.change?.commit): TaskWithCommit {
  const { id, state, change, verdict, checks, shipment } = task;
  const refuse = (code: string, why: string): JeevesError =>
    new JeevesError(code, `Fix ${id} ${why}`, {
      buttons: [{ label: 'Show the fix', command: `/tasks ${id}` }],
    });

  if (state === 'discarded') throw refuse('TASK_BUSY', 'was discarded.');
  if (state === 'working' || state === 'pushing')
    throw refuse('TASK_BUSY', 'is still under way. Wait for its card.');
  if (!change) throw refuse('NO_COMMIT', 'has no commit to ship.');
  if (change.commit !== commit)
    throw refuse('STALE_COMMIT', `has been revised, and is at ${shortCommit(change.commit)} now.`);
  if (shipment === 'shipped' || shipment === 'published')
    throw refuse('NOTHING_TO_DEPLOY', 'has been shipped already.');
  if (verdict?.result === 'breaks tests')
    throw refuse(
      'BREAKS_TESTS',
      'breaks tests, so it is not shipped. Reply to its card to revise it.',
    );
  if (change.obstacles.length > 0)
    throw refuse('PUSH_FAILED', 'holds what must not be published. Revise it first.');
  if (checks?.state === 'blocked')
    throw refuse('CI_BLOCKS', 'is blocked by CI. It can go live once that passes.');
  return task as TaskWithCommit;
}

export async function bundleOfFix(
  context: FixContext,
  task: Task,
  base: string,
  commit: string,
  signal: AbortSignal,
): Promise<Buffer> {
  const commits = new TaskCommits(context.workspace, task, signal);
  const file = `${commits.bundle}.live`;
  try {
    await commits.writeBundle(file, base, commit);
    return readFileSync(file);
  } finally {
    rmSync(file, { force: true });
  }
}

/** Moves the remote's `branch` up to the fix, if that adds the fix and nothing else. Throws why not. */
export async function publishFix(
  context: FixContext,
  task: Task,
  { from, to, branch }: { from: string; to: string; branch: string },
  signal: AbortSignal,
): Promise<'pushed' | 'no remote'> {
  const open = openTask(context, task as TaskWithCommit, signal);
  const { commits } = open;
  const remote = remoteOf(open);
  const refuse = (why: string): JeevesError => new JeevesError('PUSH_FAILED', why);

  const branches = await remote.branches().catch((error: unknown) => {
    if (codeOf(error) !== 'NO_GIT_REMOTE') throw error;
  });
  if (!branches) return 'no remote';
  const shared = (await remote.forkPoint(to, branches, (name) => name === branch))?.commit;
  if (shared === to) return 'pushed';
  if (!shared || (await commits.mergeBase(from, shared)) !== from) {
    throw refuse(
      `It has commits under the fix that the remote's ${branch} lacks, and I do not push those.`,
    );
  }
  if (branches.tips.get(branch) !== shared)
    throw refuse(`The remote's ${branch} has moved on, and I never force.`);

  // A deploy command may have added commits, and more may be known to be secret by now.
  const { obstacles } = await inspectFix(open, from, from, to);
  if (!(await commits.isOwn(to)) || obstacles.length > 0)
    throw refuse('Its commit is not fit to be published as it is.');
  await remote.push(to, branch);
  return 'pushed';
}

/** The fixes that were pushed, and that the owner may yet put live in a way of their own. */
export function awaitedFixes(
  { clock, transitions }: FixContext,
  projectId: string,
): TaskIn<'pushed'>[] {
  const pushed = transitions.tasks.list(projectId).filter((task) => task.state === 'pushed');
  return pushed.filter(
    ({ push, shipment }) => !push.live && !shipment && clock.now() - push.at < AWAITED_FOR_MS,
  );
}

/** A fix is known by its commit or, after a squash or a rebase, by the contents of its files. */
export async function holdsFix(
  context: FixContext,
  task: TaskIn<'pushed'>,
  checkout: FileSource,
  head: string,
): Promise<boolean> {
  const { commit, work, files } = task.change;
  if (head === commit || head === task.base.commit) return head === commit;

  const git = gitAt({ checkout });
  const paths = files.slice(0, MOST_COMPARED_FILES).map(({ path }) => path);
  try {
    if ((await unlessNo(git(['merge-base', '--is-ancestor', commit, 'HEAD']))) !== undefined)
      return true;
    // The checkout may or may not have kept the owner's commits that the fix was carried past.
    return await new TaskCommits(context.workspace, task).matchesCheckout(
      git,
      [commit, work],
      paths,
    );
  } catch (error) {
    if (codeOf(error) === 'BRIDGE_READ_ONLY') return false;
    throw error;
  }
}
