// Follows a pushed fix into the live checkout, and says whether its incident then stopped.
import { MINUTE } from '../../core/base/clock.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { oneLine } from '../../core/base/markdown.ts';
import { readHead } from '../../git/checkout.ts';
import { unlessNo } from '../../git/repository.ts';
import { gitAt } from '../../git/run.ts';
import { ciSource } from '../ci/index.ts';
import { titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import type { FixContext } from './context.ts';
import type { Live, TaskIn } from './task.ts';

type PushedTask = TaskIn<'pushed'>;

/** An app needs a moment to restart on new code, so errors this soon after it do not count. */
const GRACE_MS = 5 * MINUTE;
const QUIET_MS = 30 * MINUTE;
const MOST_COMPARED_FILES = 200;

export class FollowUp {
  readonly #context: FixContext;
  /** The HEAD at which each task was last looked for. */
  readonly #lookedAt = new Map<number, string>();

  constructor(context: FixContext) {
    this.#context = context;
  }

  async follow(task: PushedTask): Promise<void> {
    const { clock, machines, projects, transitions } = this.#context;
    const project = projects.find(task.projectId);
    if (!project) return;

    if (task.push.live) return this.#judge(task, task.push.live);
    if (await this.#hasArrived(task, await machines.filesOf(project))) {
      this.#record(task, { since: clock.now() }, (live) => transitions.tasks.save(live));
    }
  }

  /** A fix is known by its commit or, after a squash or a rebase, by the contents of its files. */
  async #hasArrived(task: PushedTask, checkout: FileSource): Promise<boolean> {
    const { commit, work, files } = task.change;
    const head = (await readHead(checkout))?.commit;
    if (head === commit) return true;
    if (!head || head === task.base.commit || this.#lookedAt.get(task.id) === head) return false;
    this.#lookedAt.set(task.id, head);

    const git = gitAt({ checkout });
    const isAncestor = await unlessNo(git(['merge-base', '--is-ancestor', commit, head]));
    if (isAncestor !== undefined) return true;

    // The checkout may or may not have kept the owner's commits that the fix was carried past.
    const paths = files.slice(0, MOST_COMPARED_FILES).map(({ path }) => path);
    const commits = new TaskCommits(this.#context.workspace, task);
    return commits.matchesCheckout(git, [commit, work], paths);
  }

  #judge(task: PushedTask, { since, outcome: said }: Live): void {
    const { clock, conversations, incidents, transitions } = this.#context;
    if (said === 'stopped' || said === 'unknown') return;
    const incident = task.incidentId ? incidents.get(task.incidentId) : undefined;
    const restartedBy = since + GRACE_MS;
    if (!incident || clock.now() < restartedBy) return;
    // A blocked commit cannot recur, and the card has CI's own word on the fix.
    if (incident.source === ciSource.name) return;

    // An app that is restarted late goes quiet late, so "it goes on" is not the last word.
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

    this.#record(task, { since, outcome }, (judged) => {
      transitions.show(judged);
      const text = `${verdict}\n${oneLine(incident.title)}`;
      conversations.post(judged.conversation, { text, onReply: `/revise ${task.id}` });
    });
  }

  /** Hands over the task with `live` set, unless it has been revised or discarded meanwhile. */
  #record({ id, push }: PushedTask, live: Live, write: (task: PushedTask) => void): void {
    const { database, transitions } = this.#context;
    database.transaction(() => {
      const task = transitions.tasks.get(id);
      if (task.state !== 'pushed' || task.push.commit !== push.commit) return;
      write({ ...task, push: { ...task.push, live } });
    });
  }
}
