// What /rollback offers, so that nobody has to name a version.
import { formatDuration } from '../../core/base/clock.ts';
import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Project } from '../../core/workspace/config.ts';
import { shortCommit } from '../../git/checkout.ts';
import { commitLine, wayLines } from './card.ts';
import type { DeployContext } from './context.ts';
import type { LiveDeploy } from './deploy.ts';
import { isMigration } from './plan.ts';
import { waysOf } from './ways.ts';

interface Choice {
  commit: string;
  /** When it went live, if that is known. */
  at?: number;
  isGood?: boolean;
}

const MOST_CHOICES = 4;
const MOST_POSITIONS = 20;

export async function offerRollbacks(
  context: DeployContext,
  project: Project,
  signal: AbortSignal,
): Promise<Reply> {
  const { checkouts, clock, deploys, machines, workspace } = context;
  const { back } = await waysOf(context, project);
  const checkout = await checkouts.of(project, signal);
  const { commit: head } = await checkout.head();
  const history = deploys.history(project.id);
  const name = `**${escapeMarkdown(project.id)}**`;

  const shown: { commit: string; line: string }[] = [];
  for (const { commit, at, isGood } of choicesFrom(
    history,
    await checkout.positions(MOST_POSITIONS),
  )) {
    if (shown.length === MOST_CHOICES) break;
    if (commit === head || !(await checkout.follows(head, commit))) continue;

    const hasMigration = (await checkout.pathsBetween(commit, head)).some(isMigration);
    const facts = [
      at !== undefined && `went live ${formatDuration(clock.now() - at)} ago`,
      isGood ? 'it did well' : 'I did not judge it',
      hasMigration && '⚠️ a database migration has come since, and stays',
    ];
    const subject = workspace.masker.text(await checkout.subjectOf(commit));
    shown.push({
      commit,
      line: `${commitLine(commit, subject)}\n${facts.filter(Boolean).join(' · ')}`,
    });
  }
  if (shown.length === 0) {
    return {
      text: `I know of no earlier commit of ${name} that was live and did not fail. It is at ${inlineCode(shortCommit(head))}.`,
      buttons: [[{ label: 'Restart', command: `/restart ${project.id}` }]],
    };
  }

  const [runs, commands] = wayLines(back);
  const where = `On **${escapeMarkdown(machines.of(project).name)}**, a tap ${back.movesCheckout ? 'makes me' : 'moves the checkout there. Then I'} ${runs}`;
  const text = [
    `↩️ Roll ${name} back from ${inlineCode(shortCommit(head))} to which?`,
    ...shown.map(({ line }) => line),
    `${where}\n${commands}`,
  ];
  return {
    text: text.join('\n\n'),
    isExact: true,
    buttons: shown.map(({ commit }) => [
      {
        label: `Roll back to ${shortCommit(commit)}`,
        command: `/rollback ${project.id} ${commit.slice(0, 12)} ${head.slice(0, 12)}`,
      },
    ]),
  };
}

/** Newest first, and without those that failed. `positions` knows of the time before Jeeves looked. */
function choicesFrom(history: LiveDeploy[], positions: Choice[]): Choice[] {
  const all: Choice[] = [
    ...history.flatMap(({ plan }) => [{ commit: plan.to }, { commit: plan.from }]),
    ...positions,
  ];
  return [...new Set(all.map(({ commit }) => commit))].flatMap((commit) => {
    const last = history.find(({ plan }) => plan.to === commit);
    if (
      last &&
      (['undone', 'doubtful', 'uncured'].includes(last.state) || (last.evidence && !last.cause))
    )
      return [];
    const at = last?.run.startedAt ?? positions.find((one) => one.commit === commit)?.at;
    return { commit, at, isGood: last?.state === 'kept' };
  });
}
