// Taking a deploy back: by itself where the card that was tapped said so, and otherwise on a tap.
// A rollback is never taken back, and never tried twice.
import { codeBlock } from '../../core/base/markdown.ts';
import { shortCommit } from '../../git/checkout.ts';
import type { Source } from '../incidents/index.ts';
import type { DeployContext } from './context.ts';
import { isLive, type Basics, type Deploy, type LiveDeploy, type Plan } from './deploy.ts';

interface Trouble {
  /** One sentence of Markdown. */
  why: string;
  evidence?: string;
}

export const UNCURED = { source: 'rollback', key: 'uncured' };

export const uncuredSource: Source<string> = {
  name: UNCURED.source,
  neverFlaps: true,
  describe: ({ id, subject, data, sample }) => ({
    body: [data, ...(sample ? [codeBlock(sample)] : []), 'I do not try again by myself.'],
    buttons: [
      { label: 'Restart', command: `/restart ${subject.project}` },
      { label: 'Roll back', command: `/rollback ${subject.project}` },
      { label: 'Resolve', command: `/resolve ${id}` },
    ],
    recovery: 'the app is up again',
  }),
};

/** For a command that failed, or an app that went down. The caller holds the transaction. */
export function goesWrong(
  context: DeployContext,
  deploy: LiveDeploy,
  trouble: Trouble,
  mayUndo: boolean,
): void {
  const { deploys } = context;
  const { id, kind, plan } = deploy;
  const { why, evidence } = trouble;
  if (kind === 'rollback') return raiseUncured(context, deploy, trouble);

  const doubtful: LiveDeploy = { ...deploy, state: 'doubtful', notes: [`🔴 ${why}`], evidence };
  if (mayUndo && plan.migrations.length === 0) {
    const request = { key: `undo-${id}`, conversation: deploy.conversation };
    return beginRollback(context, doubtful, reversed(plan), request, trouble);
  }
  const migration =
    '⚠️ It holds a database migration, which the old code may not cope with. So it is for you to say.';
  const notes = [`🔴 ${why}`, ...(plan.migrations.length > 0 ? [migration] : [])];
  deploys.save({ ...doubtful, notes }, { isNews: true });
}

/** `undone` is what is live now, if Jeeves knows of it. The caller holds the transaction. */
export function beginRollback(
  { deploys }: DeployContext,
  undone: LiveDeploy | Pick<Basics, 'projectId'>,
  plan: Plan,
  request: Pick<Basics, 'key' | 'conversation'>,
  trouble?: Trouble,
): void {
  const known = 'id' in undone ? undone : undefined;
  const deploy = deploys.add({
    ...request,
    projectId: undone.projectId,
    kind: 'rollback',
    state: 'going',
    plan,
    fix: known?.kind === 'fix' ? known.fix : undefined,
    evidence: trouble?.evidence ?? known?.evidence,
    cause: {
      why: trouble?.why,
      deployId: known?.id,
      wasUp: known?.cause?.wasUp ?? known?.run.wasUp ?? [],
      incidents: known?.soak.incidents ?? [],
    },
  });
  // Its watch ends here, so that it cannot begin a second rollback.
  if (known?.state === 'soaking' || known?.state === 'doubtful')
    deploys.save({ ...known, state: 'doubtful' });
  deploys.save(deploy);
  deploys.carryOn(deploy);
}

function reversed(plan: Plan): Plan {
  return {
    ...plan,
    from: plan.to,
    to: plan.from,
    subject: plan.formerSubject,
    formerSubject: plan.subject,
    verdict: undefined,
    cautions: [],
  };
}

/** It has no `down`, so that it joins no other card and makes a sound of its own. */
export function raiseUncured(
  context: DeployContext,
  rollback: Deploy & { plan: Plan },
  { why, evidence }: Trouble,
): void {
  const { clock, deploys, incidents } = context;
  if (isLive(rollback)) deploys.save({ ...rollback, state: 'uncured', notes: [`🔴 ${why}`] });
  incidents.restarts.expect(rollback.projectId, 0);
  incidents.report({
    ...UNCURED,
    subject: { project: rollback.projectId },
    state: 'failing',
    isFatal: true,
    since: clock.now(),
    title: `The rollback to ${shortCommit(rollback.plan.to)} did not cure it`,
    sample: evidence,
    data: why,
  });
}
