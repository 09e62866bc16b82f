// Notices when a live checkout moves and Jeeves did not move it. Between moves it only looks at the
// times of two of git's files, which starts no process and costs a link no request of its own.
import { posix } from 'node:path';
import { HOUR, MINUTE } from '../../core/base/clock.ts';
import type { Project } from '../../core/workspace/config.ts';
import { readHead, type Head } from '../../git/checkout.ts';
import { readInCheckout } from '../../git/run.ts';
import type { Lookout } from '../../machines/lookout.ts';
import { awaitedFixes, holdsFix } from '../fixes/index.ts';
import type { DeployContext } from './context.ts';
import type { Deploy, LiveDeploy, Plan } from './deploy.ts';
import type { LiveCheckout } from './live-checkout.ts';
import { placeOf, planMove } from './plan.ts';
import { soakOf } from './settings.ts';

interface Followed {
  place: string;
  lookout: Lookout;
  paths: string[];
  stamp?: string;
  readAt: number;
}

/** For a checkout that keeps no reflog, and one that does not exist yet. */
const READ_ANYWAY_MS = 10 * MINUTE;
const NO_CHECKOUT_MS = HOUR;

/** A project that is pointed at another folder has not been deployed. */
function knownHead(context: DeployContext, project: Project): string | undefined {
  const known = context.database.setting<{ place: string; commit: string }>(`live:${project.id}`);
  return known?.place === placeOf(context, project) ? known.commit : undefined;
}

export function noteHead(context: DeployContext, project: Project, commit: string): void {
  context.database.saveSetting(`live:${project.id}`, { place: placeOf(context, project), commit });
}

/** A rebase or a squash also takes commits away, so what has passed its soak is undone only by a move back. */
async function undoneBy(
  { deploys }: DeployContext,
  project: Project,
  checkout: LiveCheckout,
  from: string,
  { commit }: Head,
): Promise<number[]> {
  // Git may have collected `from`, and a read-only bridge runs no git.
  const gone = deploys.holding(
    project.id,
    await checkout.commitsLeft(from, commit).catch(() => []),
  );
  const isBack = gone.length > 0 && (await checkout.follows(from, commit));
  return gone
    .filter(({ state }) => isBack || state === 'soaking' || state === 'doubtful')
    .map(({ id }) => id);
}

export class OutsideDeploys {
  readonly #context: DeployContext;
  readonly #followed = new Map<string, Followed>();

  constructor(context: DeployContext) {
    this.#context = context;
  }

  async look(project: Project, signal: AbortSignal): Promise<void> {
    const { clock } = this.#context;
    let followed = this.#followed.get(project.id);
    const age = clock.monotonic() - (followed?.readAt ?? 0);
    if (
      followed?.place !== placeOf(this.#context, project) ||
      (followed.paths.length === 0 && age >= NO_CHECKOUT_MS)
    ) {
      followed = await this.#follow(project, signal);
      this.#followed.set(project.id, followed);
    }
    const { lookout, paths } = followed;
    const isOverdue = followed.stamp === undefined || age >= READ_ANYWAY_MS;
    if (paths.length === 0 || !(isOverdue || lookout.isDue())) return;

    const sights = [...(await lookout.look(paths, false)).values()];
    const stamp = sights.map((sight) => sight.stamp).join();
    if (stamp === followed.stamp && !isOverdue) return;

    // A move that Jeeves slept through is dated by git's files.
    const changedAt = followed.stamp
      ? clock.now()
      : Math.max(...sights.map(({ info }) => info?.modifiedAt ?? 0));
    followed.stamp = undefined;
    if (await this.#read(project, Math.min(changedAt || Infinity, clock.now()), signal)) {
      Object.assign(followed, { stamp, readAt: clock.monotonic() });
    }
  }

  async #follow(project: Project, signal: AbortSignal): Promise<Followed> {
    const { clock, machines } = this.#context;
    const files = await machines.filesOf(project);
    const own = posix.join(await files.locate('.'), '.git');
    // A worktree, or a folder inside a checkout, has git's files somewhere else.
    const folder = (await files.stat('.git/HEAD').catch(() => undefined))
      ? own
      : (
          await readInCheckout(files, ['rev-parse', '--absolute-git-dir'], { signal }).catch(
            () => undefined,
          )
        )?.stdout.trim();
    return {
      place: placeOf(this.#context, project),
      lookout: machines.of(project).lookout(),
      paths: folder ? [`${folder}/HEAD`, `${folder}/logs/HEAD`] : [],
      readAt: clock.monotonic(),
    };
  }

  /** Returns false when it has to be read again, because Jeeves itself is moving it. */
  async #read(project: Project, at: number, signal: AbortSignal): Promise<boolean> {
    const context = this.#context;
    const { checkouts, database, deploys, transitions } = context;
    if (deploys.isGoing(project.id)) return false;

    const from = knownHead(context, project);
    const checkout = await checkouts.of(project, signal);
    const head = await readHead(checkout.files);
    if (!head || head.commit === from) return true;

    const arrived: ReturnType<typeof awaitedFixes> = [];
    for (const task of awaitedFixes(context, project.id)) {
      if (await holdsFix(context, task, checkout.files, head.commit)) arrived.push(task);
    }
    const start = from ?? arrived[0]?.base.commit;
    const plan = start && (await this.#describe(project, checkout, start, head));
    const undone = from ? await undoneBy(context, project, checkout, from, head) : [];

    return database.transaction(() => {
      if (deploys.isGoing(project.id) || knownHead(context, project) !== from) return false;
      noteHead(context, project, head.commit);
      if (!plan) return true;

      context.incidents.reworded({ project: project.id }, () => {
        deploys.markUndone(undone);
        deploys.overtake(project.id, head.commit);
        for (const { id } of arrived) transitions.noteLive(id);
        // Each fix that began at an incident gets a verdict of its own.
        const judged = arrived.filter(({ incidentId }) => incidentId !== undefined);
        if (judged.length === 0) this.#record(project, plan, at);
        for (const { id, change, incidentId, conversation } of judged) {
          this.#record(project, plan, at, {
            conversation,
            fix: { id, commit: change.commit, incidentId },
          });
        }
      });
      return true;
    });
  }

  /** A rebase may have taken the earlier commit away, and a read-only bridge runs no git. */
  async #describe(
    project: Project,
    checkout: LiveCheckout,
    from: string,
    head: Head,
  ): Promise<Plan> {
    return planMove(this.#context, project, checkout, { ...head, commit: from }, head.commit).catch(
      () => ({
        from,
        to: head.commit,
        branch: head.branch,
        subject: '',
        formerSubject: '',
        count: 0,
        commits: [],
        migrations: [],
        uncommitted: [],
        cautions: [],
        soakMs: soakOf(project),
        at: this.#context.clock.now(),
      }),
    );
  }

  #record(
    { id: projectId }: Project,
    plan: Plan,
    at: number,
    about: Pick<Deploy, 'conversation' | 'fix'> = {},
  ): void {
    const { clock, deploys } = this.#context;
    const added = deploys.add({
      ...about,
      key: crypto.randomUUID(),
      projectId,
      kind: 'outside',
      state: 'soaking',
      plan,
    });
    const run = { step: 'running' as const, startedAt: Math.round(at), wasUp: [], pids: [] };
    deploys.save({
      ...added,
      state: 'soaking',
      plan,
      run,
      soak: { since: clock.now() },
    } satisfies LiveDeploy);
  }
}
