// Looks at every project's checks in the background, and passes on what it finds.
import { join } from 'node:path';
import { MINUTE, unlessAborted } from '../../core/base/clock.ts';
import { stampOf } from '../../core/base/files.ts';
import { firstFew } from '../../core/base/markdown.ts';
import type { Project } from '../../core/workspace/config.ts';
import { shortCommit } from '../../git/checkout.ts';
import type { Services } from '../services.ts';
import type { Timeline } from '../timeline/index.ts';
import type { Checks } from './checks.ts';
import { summarize } from './lines.ts';
import { verificationPathOf } from './settings.ts';
import { abandonGitHub, ciSource, reportChecks, type SourceContext } from './source.ts';
import { standingsOf, stateOf, type Assessment } from './verdict.ts';

export type MonitorContext = SourceContext &
  Pick<Services, 'logger' | 'projects'> & { timeline: Timeline };

/** A local file is read as soon as it changes. All else is looked at this often. */
const FULL_LOOK_MS = MINUTE;

interface Look {
  at: number;
  stamp: string;
  /** What was last logged as wrong, so that it is logged once. */
  warned?: string;
}

export class Monitor {
  readonly #context: MonitorContext;
  readonly #checks: Checks;
  readonly #looks = new Map<string, Look>();

  constructor(context: MonitorContext, checks: Checks) {
    this.#context = context;
    this.#checks = checks;
  }

  async round(signal: AbortSignal): Promise<void> {
    const { github, incidents, machines, projects } = this.#context;
    if (!github.token) abandonGitHub(this.#context);

    // One query serves all projects, because most of them are idle.
    const blocked = incidents.open(undefined, ciSource.name).map(({ subject }) => subject.project);
    const lookAt = (project: Project): Promise<void> =>
      this.#look(project, blocked.includes(project.id), signal);

    const { linked = [], local = [] } = Object.groupBy(projects.list(), (project) =>
      machines.of(project).hasLink ? 'linked' : 'local',
    );
    // Projects on other machines go side by side, so that a dead link holds up no other.
    const looks = linked.map(lookAt);
    // GitHub asks for one request at a time.
    for (const project of local) await lookAt(project);
    await Promise.all(looks);
  }

  async #look(project: Project, needsHead: boolean, signal: AbortSignal): Promise<void> {
    const { clock, github, logger, machines } = this.#context;
    const last = this.#looks.get(project.id);
    const look: Look = { at: -Infinity, stamp: '', ...last };
    this.#looks.set(project.id, look);

    let warnings: string[];
    try {
      const folder = machines.of(project).localPathOf(project.projectPath);
      look.stamp = folder ? stampOf(join(folder, verificationPathOf(project))) : '';
      const mayChange = look.stamp !== '' || !folder || needsHead || Boolean(github.token);
      const isDue = mayChange && clock.monotonic() - look.at >= FULL_LOOK_MS;
      if (signal.aborted || (!isDue && look.stamp === (last?.stamp ?? ''))) return;
      if (isDue) look.at = clock.monotonic();

      const options = { poll: isDue && Boolean(github.token), needsHead, routine: true, signal };
      const assessment = await unlessAborted(this.#checks.assess(project, options), signal);
      this.#passOn(project, assessment);
      warnings = warningsIn(assessment);
    } catch (error) {
      if (signal.aborted) return;
      warnings = [String(error)];
    }

    if (warnings.length > 0 && warnings.join() !== look.warned) {
      logger.warn('Some CI feedback was not used', { project: project.id, warnings });
    }
    look.warned = warnings.join();
  }

  #passOn(project: Project, assessment: Assessment): void {
    const { database, fixes } = this.#context;
    database.transaction(() => {
      for (const standing of assessment.tasks) {
        fixes.noteChecks(standing.taskId, standing.commit, summarize(standing));
      }
      reportChecks(this.#context, project.id, assessment);
      this.#recordPasses(project, assessment);
    });
  }

  /** A failure is an incident, and reaches the timeline as one. */
  #recordPasses({ id }: Project, assessment: Assessment): void {
    for (const standing of standingsOf(assessment)) {
      const state = stateOf(standing);
      if (state !== 'passed' && state !== 'warnings') continue;

      const { commit, taskId, passed, warnings } = standing;
      const what = `${taskId ? `fix ${taskId} at ` : ''}${shortCommit(commit)}`;
      const lastAt = Math.max(...[...passed, ...warnings].map(({ at }) => at));
      this.#context.timeline.record({
        key: `ci ${id} ${commit} ${standing.cleared.length}`,
        subject: { project: id },
        kind: 'ci',
        text: `CI passed ${what}${warnings.length > 0 ? ', with warnings' : ''}`,
        at: Math.min(lastAt, this.#context.clock.now()),
      });
    }
  }
}

function warningsIn({ failures, problems, unknownTasks, stale }: Assessment): string[] {
  return [
    ...failures.map(({ message }) => message),
    ...firstFew(problems),
    ...firstFew(unknownTasks.map(({ taskId }) => `There is no task ${taskId}.`)),
    ...firstFew(stale.map(({ checkName, commit }) => `${checkName} on ${commit} is stale.`)),
  ];
}
