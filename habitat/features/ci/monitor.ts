// Follows every project's checks, and says once when a commit is blocked and when it is clear again.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { MINUTE, unlessAborted } from '../../core/base/clock.ts';
import { stampOf } from '../../core/base/files.ts';
import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Services } from '../services.ts';
import type { Project } from '../../core/workspace/config.ts';
import { shortCommit } from '../../git/checkout.ts';
import { Transitions } from '../fixes/transitions.ts';
import { firstFew, oneLine } from '../../core/base/wording.ts';
import type { Assessment, Checks } from './checks.ts';
import { blockerLines, checkLine, standingLines } from './lines.ts';
import type { CheckRecord } from './records.ts';
import { nameOf, standingsOf, type Standing } from './verdict.ts';
import { verificationPathOf } from './verification-file.ts';

/** A local file is read as soon as it changes. All else is looked at this often. */
const FULL_LOOK_MS = MINUTE;
const MOST_REMEMBERED = 500;

interface Look {
  at: number;
  stamp: string;
  /** What was last logged as wrong, so that it is logged once. */
  warned?: string;
}

export class Monitor {
  readonly #services: Services;
  readonly #checks: Checks;
  readonly #looks = new Map<string, Look>();

  constructor(services: Services, checks: Checks) {
    this.#services = services;
    this.#checks = checks;
  }

  async round(signal: AbortSignal): Promise<void> {
    const projects = this.#services.projects.list();
    // Remote projects go side by side, so that a dead link holds up no other.
    const remote = projects
      .filter((project) => project.remote)
      .map((one) => this.#look(one, signal));
    // GitHub asks for one request at a time.
    for (const project of projects) if (!project.remote) await this.#look(project, signal);
    await Promise.all(remote);
  }

  async #look(project: Project, signal: AbortSignal): Promise<void> {
    const { clock, logger, workspace } = this.#services;
    const last = this.#looks.get(project.id);
    const look: Look = { at: -Infinity, stamp: '', ...last };
    this.#looks.set(project.id, look);

    let warnings: string[];
    try {
      const path = join(project.projectPath, verificationPathOf(project));
      look.stamp = project.remote ? '' : stampOf(path);
      const hasToken = Boolean(workspace.env('GITHUB_TOKEN'));
      const hasSource = look.stamp !== '' || project.remote !== undefined || hasToken;
      const isDue = hasSource && clock.now() - look.at >= FULL_LOOK_MS;
      if (signal.aborted || (!isDue && look.stamp === (last?.stamp ?? ''))) return;
      if (isDue) look.at = clock.now();

      const poll = isDue && hasToken;
      const assessment = await unlessAborted(
        this.#checks.assess(project, { poll, routine: true, signal }),
        signal,
      );
      this.#services.database.transaction(() => this.#announce(project, assessment));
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

  #announce(project: Project, assessment: Assessment): void {
    const { conversations, database } = this.#services;
    const alerts = conversations.alertsFor(project.id);
    const transitions = new Transitions(this.#services);

    for (const standing of assessment.tasks) {
      const task = transitions.tasks.get(standing.taskId ?? 0);
      const checks = standingLines('CI', standing);
      const isCurrent = task.change?.commit === standing.commit;
      if (isCurrent && checks.join() !== (task.checks ?? []).join())
        transitions.show(task.id, { checks });
    }

    // Until somebody is paired there is nobody to tell, and nothing counts as told.
    if (!alerts) return;

    const setting = `ci-announced:${project.id}`;
    const before = database.setting<string[]>(setting) ?? [];
    const told = new Set(before);

    for (const standing of standingsOf(assessment)) {
      const keyOf = (record: CheckRecord): string => `${standing.commit} ${nameOf(record)}`;
      const fresh = standing.blockers.filter((record) => !told.has(keyOf(record)));
      const cleared = standing.passed.filter((record) => told.delete(keyOf(record)));
      for (const record of fresh) told.add(keyOf(record));

      if (cleared.length > 0) conversations.post(alerts, clearedAlert(project, standing, cleared));
      if (fresh.length > 0) conversations.post(alerts, blockedAlert(project, standing, fresh));
    }
    const after = [...told].slice(-MOST_REMEMBERED);
    if (after.join() !== before.join()) database.saveSetting(setting, after);

    for (const { error, message } of assessment.failures) {
      if (error !== 'GITHUB_REFUSED') continue;
      const text = `⚠️ I cannot follow CI on GitHub. ${oneLine(message)}`;
      conversations.post(alerts, { text }, `github-refused-${hash('sha1', message)}`);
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

function subject(project: Project, { taskId, commit }: Standing): string {
  const name = `**${escapeMarkdown(project.id)}**`;
  return `${taskId ? `fix ${taskId} of ${name}` : name} at ${inlineCode(shortCommit(commit))}`;
}

function blockedAlert(project: Project, standing: Standing, fresh: CheckRecord[]): Reply {
  const goal = 'Make the failing CI checks pass.';
  const command = standing.taskId ? `/revise ${standing.taskId}` : `/fix ${project.id}`;
  return {
    text: [`⛔ CI blocks ${subject(project, standing)}`, ...blockerLines(fresh)].join('\n'),
    buttons: [[{ label: standing.taskId ? 'Revise' : 'Fix', command: `${command} ${goal}` }]],
  };
}

function clearedAlert(project: Project, standing: Standing, cleared: CheckRecord[]): Reply {
  const title =
    standing.blockers.length === 0
      ? `✅ CI no longer blocks ${subject(project, standing)}`
      : `⛔ CI still blocks ${subject(project, standing)}, but this passes now:`;
  return { text: [title, ...firstFew(cleared.map(checkLine))].join('\n') };
}
