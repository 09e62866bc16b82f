// After a good soak: the fix goes to the branch that the checkout follows, and its incident is resolved.
import { errorMarkdown, inlineCode } from '../../core/base/markdown.ts';
import { shortCommit } from '../../git/checkout.ts';
import { publishFix } from '../fixes/index.ts';
import type { DeployContext } from './context.ts';
import type { LiveDeploy } from './deploy.ts';

/** A push that never forces can be made again after a crash. */
export async function keep(
  context: DeployContext,
  deploy: LiveDeploy,
  signal: AbortSignal,
): Promise<void> {
  const { checkouts, deploys, projects, transitions } = context;
  const { fix, plan } = deploy;

  // The owner may have taken it back by hand, a moment ago or in a checkout that nothing watches.
  const checkout = await checkouts.of(projects.get(deploy.projectId), signal);
  const { commit } = await checkout.head();
  if (!(await checkout.follows(commit, plan.to))) {
    const notes = [`The checkout has since moved to \`${shortCommit(commit)}\`, which lacks it.`];
    return deploys.save({ ...deploy, state: 'undone', notes }, { isNews: true });
  }

  if (!fix) return finishKeeping(context, deploy);
  if (!plan.upstream)
    return finishKeeping(context, deploy, 'The checkout follows no branch of a remote.');

  try {
    const outcome = await publishFix(
      context,
      transitions.tasks.get(fix.id),
      { ...plan, branch: plan.upstream },
      signal,
    );
    if (outcome === 'no remote') {
      return finishKeeping(context, {
        ...deploy,
        notes: [...(deploy.notes ?? []), 'It has no remote to push to.'],
      });
    }
  } catch (error) {
    signal.throwIfAborted();
    return finishKeeping(context, deploy, errorMarkdown(error));
  }

  // Otherwise the checkout would say that it is ahead. It may have no right to fetch, which harms nothing.
  const catchUp = async (): Promise<unknown> => {
    const upstream = await checkout.upstreamOf(plan.branch);
    return upstream && checkout.fetch(upstream);
  };
  await catchUp().catch(() => signal.throwIfAborted());
  finishKeeping(context, {
    ...deploy,
    isPublished: true,
    notes: [...(deploy.notes ?? []), `Pushed to the remote's ${inlineCode(plan.upstream)}.`],
  });
}

/** `refusal` is Markdown on why the fix is not on that branch. It then goes the way of Push. */
function finishKeeping(
  { deploys, incidents, transitions }: DeployContext,
  deploy: LiveDeploy,
  refusal?: string,
): void {
  const { conversation = '', fix, id, soak } = deploy;
  deploys.ifStill(deploy, () => {
    const notes = [...(deploy.notes ?? [])];
    if (fix?.incidentId && soak.isCured && incidents.resolve(fix.incidentId))
      notes.push(`Incident #${fix.incidentId} is resolved.`);

    const task = fix && refusal ? transitions.tasks.find(fix.id) : undefined;
    if (task) {
      const next = task.state === 'ready' ? 'I am pushing' : 'It is on';
      const where = `${next} its own branch ${inlineCode(task.branch)}${task.state === 'ready' ? ', for a pull request' : ''}.`;
      notes.push(`⚠️ The live checkout is ahead of the remote. ${refusal}`, where);
    }
    deploys.save({ ...deploy, state: 'kept', notes }, { isNews: true });
    if (task?.state === 'ready')
      transitions.requestPush(task.id, task.change.commit, { key: `deploy-${id}`, conversation });
  });
}
