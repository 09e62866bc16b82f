// How a fix stands to the project's live checkout: where it starts from, and when it arrives there.
import { MINUTE } from '../../core/base/clock.ts';
import type { Services } from '../services.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { readGit } from '../../git/run.ts';
import type { Project } from '../../core/workspace/config.ts';
import { readHead } from '../../git/checkout.ts';
import { Incidents } from '../incidents/incidents.ts';
import { oneLine } from '../../core/base/wording.ts';
import { titleOf } from './card.ts';
import { TaskCommits } from './commits.ts';
import type { Task } from './tasks.ts';
import { Transitions } from './transitions.ts';
import type { Machines } from '../../machines/machines.ts';

/** An app needs a moment to restart on new code, so errors this soon after it do not count. */
const GRACE_MS = 5 * MINUTE;
const QUIET_MS = 30 * MINUTE;
const MOST_COMPARED_FILES = 200;

/** The commit with the checkout's branch, if the checkout is on it. A fix can do without that. */
export async function describeBase(
  machines: Machines,
  project: Project,
  commit: string,
): Promise<Task['base']> {
  try {
    const head = await readHead(await machines.filesOf(project));
    return { commit, branch: head?.commit === commit ? head.branch : undefined };
  } catch {
    return { commit };
  }
}

/** Follows pushed fixes into the live checkout, and says whether their incidents then stopped. */
export class Aftermath {
  readonly #services: Services;
  readonly #transitions: Transitions;
  /** The HEAD at which each task was last looked for. */
  readonly #lookedAt = new Map<number, string>();

  constructor(services: Services) {
    this.#services = services;
    this.#transitions = new Transitions(services);
  }

  async follow(task: Task): Promise<void> {
    const { clock, machines, projects } = this.#services;
    const project = projects.find(task.projectId);
    if (!project) return;

    if (task.liveAt) return this.#judge(task, task.liveAt);
    if (await this.#hasArrived(task, await machines.filesOf(project))) {
      this.#transitions.tasks.update(task.id, { liveAt: clock.now() });
    }
  }

  /** By its commit, or after a squash or a rebase by the contents of its files. */
  async #hasArrived(task: Task, source: FileSource): Promise<boolean> {
    const head = (await readHead(source))?.commit;
    if (!head || !task.change) return false;

    const { commit, work = commit, files } = task.change;
    if (head === commit) return true;
    if (head === task.base?.commit || this.#lookedAt.get(task.id) === head) return false;

    this.#lookedAt.set(task.id, head);

    const ancestry = ['merge-base', '--is-ancestor', commit, head];
    if (
      await readGit(source, ancestry).then(
        () => true,
        () => false,
      )
    )
      return true;

    const paths = files.slice(0, MOST_COMPARED_FILES).map(({ path }) => path);
    const live = await readGit(source, [
      '--literal-pathspecs',
      'ls-tree',
      '-z',
      '--full-tree',
      head,
      '--',
      ...paths,
    ]);

    // The checkout may or may not have kept the owner's commits that the fix was carried past.
    const commits = new TaskCommits(this.#services.workspace, task);
    const versions = await Promise.all([commit, work].map((one) => commits.listing(one, paths)));
    return versions.includes(live);
  }

  #judge(task: Task, liveAt: number): void {
    const { clock, conversations, database } = this.#services;
    const incidents = new Incidents(database);
    const incident = task.incidentId ? incidents.get(task.incidentId) : undefined;
    if (!incident || clock.now() < liveAt + GRACE_MS) return;

    // An app that is restarted late goes quiet late, so "it goes on" is not the last word.
    const quietSince = clock.now() - QUIET_MS;
    const seen = incidents.seenSince(incident.id, task.aftermath ? quietSince : liveAt + GRACE_MS);
    const aftermath = seen === undefined ? 'unknown' : seen ? 'continues' : 'stopped';
    if (aftermath === task.aftermath || (seen === false && quietSince < liveAt + GRACE_MS)) return;

    const live = `${titleOf(task)} is in the live checkout`;
    const verdict = {
      stopped: `✅ ${live}, and the error has stopped: none for ${QUIET_MS / MINUTE} min.`,
      continues: `⚠️ ${live}, but the error goes on. Has the app been restarted?`,
      unknown: `${live}. The project is not watched, so I cannot tell whether the error stopped.`,
    }[aftermath];

    database.transaction(() => {
      this.#transitions.show(task.id, { aftermath });
      const text = `${verdict}\n${oneLine(incident.title)}`;
      conversations.post(task.conversation, { text, onReply: `/revise ${task.id}` });
    });
  }
}
