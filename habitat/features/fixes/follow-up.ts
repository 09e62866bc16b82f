// Follows a pushed fix into the live checkout, and says whether its incident then stopped.
import { MINUTE } from '../../core/base/clock.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { oneLine } from '../../core/base/markdown.ts';
import { readHead } from '../../git/checkout.ts';
import { unlessNo } from '../../git/repository.ts';
import { gitAt } from '../../git/run.ts';
import { messageAbout, titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import type { FixContext } from './context.ts';
import type { Live, TaskIn } from './task.ts';

type PushedTask = TaskIn<'pushed'>;

/** An app needs a moment to restart on new code, so errors this soon after it do not count. */
const GRACE_MS = 5 * MINUTE;
const QUIET_MS = 30 * MINUTE;
const MOST_COMPARED_FILES = 200;

/** `lookedAt` has the HEAD at which each task was last looked for. */
export async function followUp(
  context: FixContext,
  task: PushedTask,
  lookedAt: Map<number, string>,
): Promise<void> {
  const project = context.projects.find(task.projectId);
  if (!project) return;
  if (task.push.live) return judge(context, task, task.push.live);

  const checkout = await context.machines.filesOf(project);
  const head = (await readHead(checkout))?.commit;
  if (!head || head === task.base.commit || lookedAt.get(task.id) === head) return;

  // A look that finds the fix is not remembered, so that a write which fails is tried again.
  lookedAt.set(task.id, head);
  if (head !== task.change.commit && !(await holdsFix(context, task, checkout))) return;
  lookedAt.delete(task.id);
  record(context, task, { since: context.clock.now() });
}

/** A fix is known by its commit or, after a squash or a rebase, by the contents of its files. */
async function holdsFix(
  context: FixContext,
  task: PushedTask,
  checkout: FileSource,
): Promise<boolean> {
  const { commit, work, files } = task.change;
  const git = gitAt({ checkout });
  const isAncestor = await unlessNo(git(['merge-base', '--is-ancestor', commit, 'HEAD']));
  if (isAncestor !== undefined) return true;

  // The checkout may or may not have kept the owner's commits that the fix was carried past.
  const paths = files.slice(0, MOST_COMPARED_FILES).map(({ path }) => path);
  return new TaskCommits(context.workspace, task).matchesCheckout(git, [commit, work], paths);
}

function judge(context: FixContext, task: PushedTask, { since, outcome: said }: Live): void {
  const { clock, incidents } = context;
  if (said === 'stopped' || said === 'unknown') return;
  const incident = task.incidentId ? incidents.get(task.incidentId) : undefined;
  const restartedBy = since + GRACE_MS;
  if (!incident || clock.now() < restartedBy) return;
  if (incidents.sourceNamed(incident.source).neverRecurs) return;

  // The app may be restarted much later, so an error that goes on is looked at again until it stops.
  const quietSince = clock.now() - QUIET_MS;
  const seen = incidents.seenSince(incident.id, said ? quietSince : restartedBy);
  const outcome = seen === undefined ? 'unknown' : seen ? 'continues' : 'stopped';
  if (outcome === said || (outcome === 'stopped' && quietSince < restartedBy)) return;

  const isLive = `${titleOf(task)} is in the live checkout`;
  const verdict = {
    stopped: `✅ ${isLive}, and the error has stopped: none for ${QUIET_MS / MINUTE} min.`,
    continues: `⚠️ ${isLive}, but the error goes on. Has the app been restarted?`,
    unknown: `${isLive}. The project is not watched, so I cannot tell whether the error stopped.`,
  }[outcome];

  record(context, task, { since, outcome }, `${verdict}\n${oneLine(incident.title)}`);
}

/** Saves `live` and tells any verdict, unless the task has been revised or discarded meanwhile. */
function record(context: FixContext, { id, push }: PushedTask, live: Live, verdict?: string): void {
  const { conversations, database, transitions } = context;
  database.transaction(() => {
    const task = transitions.tasks.get(id);
    if (task.state !== 'pushed' || task.push.commit !== push.commit) return;
    transitions.update(task, { ...task, push: { ...task.push, live } });
    if (verdict) conversations.post(task.conversation, messageAbout(task, verdict));
  });
}
