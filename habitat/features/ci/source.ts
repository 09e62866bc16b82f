// CI as a source of incidents. A blocked commit is one, whether it is HEAD or a fix's, and so is a
// GitHub that will not show its checks.
import { escapeMarkdown, firstFew, inlineCode, oneLine } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import { clip } from '../../core/base/text.ts';
import { shortCommit } from '../../git/checkout.ts';
import { TOKEN_REFUSED } from '../github/index.ts';
import type { Incident, Incidents, Source } from '../incidents/index.ts';
import type { CheckContext } from './checks.ts';
import { blockerLines, checkLine, toCheck, type Check } from './lines.ts';
import { nameOf, standingsOf, stateOf, type Assessment, type Standing } from './verdict.ts';

export type SourceContext = CheckContext & { incidents: Incidents };

/** The data of a blocked commit's incident, whose key is the commit. */
interface Blocked {
  taskId?: number;
  blockers: Check[];
  /** The checks that began to fail, and those that passed, at the last change. */
  fresh: Check[];
  cleared: Check[];
}

const MOST_REMEMBERED = 500;

export const ciSource: Source<Blocked> = {
  name: 'ci',
  neverFlaps: true,
  neverRecurs: true,
  describe({ id, key, state, subject: { project = '' }, data }) {
    const { taskId, blockers, fresh, cleared } = data;
    const whose = `${taskId ? `fix ${taskId} of ` : ''}**${escapeMarkdown(project)}**`;
    const commit = `${whose} at ${inlineCode(shortCommit(key))}`;
    const passedNow = firstFew(cleared.map(checkLine));
    const news = (heading: string, lines: string[]): Reply => ({
      text: [`${heading} · #${id}`, ...lines].join('\n'),
    });

    const button = taskId
      ? { label: 'Revise', command: `/revise ${taskId} Make the failing CI checks pass.` }
      : { label: 'Fix', command: `/fix ${project} #${id}` };
    const changes = [
      ...(fresh.length > 0 ? ['This fails too:', ...blockerLines(fresh)] : []),
      ...(cleared.length > 0 ? ['This passes now:', ...passedNow] : []),
    ];
    return {
      headline: `CI blocks ${commit}`,
      body: blockerLines(blockers),
      showTitle: oneLine,
      buttons: state === 'open' ? [button] : undefined,
      reminder: changes.length > 0 ? news(`⛔ CI still blocks ${commit}`, changes) : undefined,
      recovery: news(`✅ CI no longer blocks ${commit}`, passedNow),
      abandoned: taskId
        ? 'It never passed. The fix has moved on to another commit, or was discarded.'
        : 'It never passed. The checkout has moved on to another commit, or the project was removed.',
    };
  },
};

export const githubSource: Source = {
  name: 'github',
  neverFlaps: true,
  describe: ({ sample }) => ({
    body: [oneLine(sample)],
    showTitle: oneLine,
    canDiagnose: false,
    recovery: 'I can see CI on GitHub again',
    abandoned: 'GITHUB_TOKEN is no longer set, so CI on GitHub is not followed.',
  }),
};

/** Brings a project's incidents up to date with one look at its checks. It runs in a transaction. */
export function reportChecks(
  context: SourceContext,
  project: string,
  assessment: Assessment,
): void {
  const { database, incidents } = context;
  const standings = standingsOf(assessment);

  // This outlasts the incidents, so that a checkout which returns to a blocked commit makes no sound.
  const setting = `ci-announced:${project}`;
  const before = database.setting<string[]>(setting) ?? [];
  const told = new Set(before);
  const open = incidents.open({ project }, ciSource.name) as Incident<Blocked>[];

  for (const standing of standings) {
    const last = open.find(({ key }) => key === standing.commit)?.data;
    reportCommit(context, project, standing, told, last);
  }
  for (const { key } of open) {
    const isCurrent = standings.some(({ commit }) => commit === key);
    if (!isCurrent) incidents.abandon({ project }, ciSource.name, key);
  }
  const after = [...told].slice(-MOST_REMEMBERED);
  if (after.join() !== before.join()) database.saveSetting(setting, after);

  reportGitHub(context, project, assessment);
}

/** `told` has the failures that the owner has heard of. `last` is from the commit's open incident. */
function reportCommit(
  { incidents }: SourceContext,
  project: string,
  standing: Standing,
  told: Set<string>,
  last: Blocked | undefined,
): void {
  const { commit, taskId, passed } = standing;
  const origin = { subject: { project }, source: ciSource.name, key: commit };
  const keyOf = (check: Check): string => `${commit} ${nameOf(check)}`;

  const blockers = standing.blockers.map(toCheck);
  const fresh = blockers.filter((check) => !told.has(keyOf(check)));
  const cleared = passed.filter((check) => told.delete(keyOf(check))).map(toCheck);
  for (const check of fresh) told.add(keyOf(check));

  if (blockers.length === 0) {
    // A failure that has only dropped out of sight, as when its file cannot be read, has not passed.
    const hasPassed = (check: Check): boolean => passed.map(nameOf).includes(nameOf(check));
    if (!last || !(last.blockers.every(hasPassed) || stateOf(standing) === 'passed')) return;
    for (const check of last.blockers) told.delete(keyOf(check));
    return incidents.report({ ...origin, state: 'well', data: { ...last, cleared } });
  }
  if (JSON.stringify([taskId, blockers]) === JSON.stringify([last?.taskId, last?.blockers])) return;

  const names = blockers.map(({ checkName }) => checkName).join(', ');
  const evidence = blockers.map(({ checkName, status, nextAction, url }) =>
    [`${checkName}: ${status}`, nextAction, url].filter(Boolean).join('\n  '),
  );
  incidents.report({
    ...origin,
    state: 'failing',
    title: clip(
      `CI blocks ${taskId ? `fix ${taskId} at ` : ''}${shortCommit(commit)}: ${names}`,
      200,
    ),
    sample: firstFew(evidence, 10).join('\n'),
    data: { taskId, blockers, fresh, cleared } satisfies Blocked,
    wasTold: fresh.length === 0,
  });
}

/** Without a token GitHub is not asked, so nothing could end these incidents. */
export function abandonGitHub({ incidents }: SourceContext): void {
  for (const { subject } of incidents.open(undefined, githubSource.name)) {
    incidents.abandon(subject, githubSource.name);
  }
}

/** A token that is refused outright blinds every project, so that is one incident, of this machine. */
function reportGitHub(
  { incidents, machines }: SourceContext,
  project: string,
  { failures, hasGitHubAnswered }: Assessment,
): void {
  const origin = { source: githubSource.name, key: 'refused' };
  const machine = { machine: machines.local.id };

  const refusal = failures.find(({ error }) => error === 'GITHUB_REFUSED')?.message;
  if (refusal) {
    const subject = refusal === TOKEN_REFUSED ? machine : { project };
    const title = 'I cannot see CI on GitHub';
    return incidents.report({ ...origin, subject, state: 'failing', title, sample: refusal });
  }
  for (const subject of hasGitHubAnswered ? [machine, { project }] : []) {
    incidents.report({ ...origin, subject, state: 'well' });
  }
}
