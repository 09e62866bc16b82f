// What an incident says when it comes soon after a deploy.
import { formatDuration, MINUTE, SECOND } from '../../core/base/clock.ts';
import { canGoLive } from '../fixes/index.ts';
import type { FullWording, Incident, Wording } from '../incidents/index.ts';
import { commitLine } from './card.ts';
import type { DeployContext } from './context.ts';

const SOON_MS = 30 * MINUTE;
/** Somebody else's deploy is noticed a few seconds late. */
const NOTICED_WITHIN_MS = 10 * SECOND;

export function withDeploy(
  { deploys, projects }: DeployContext,
  incident: Incident,
  wording: Wording,
): FullWording {
  const { subject, startedAt, raisedAt, state, details } = incident;
  const project = subject.project === undefined ? undefined : projects.find(subject.project);
  if (!project || !(wording.showsCommits || details.down === 'app')) return wording;

  const history = deploys.history(project.id);
  const deploy = history.find(({ kind, run }) => {
    const lead = startedAt - run.startedAt;
    return (
      kind !== 'rollback' &&
      lead <= SOON_MS &&
      (kind === 'outside'
        ? lead >= -NOTICED_WITHIN_MS
        : lead >= -SECOND && raisedAt > run.startedAt)
    );
  });
  if (!deploy) return wording;

  const { plan, run } = deploy;
  const isUndone = deploy.state === 'undone';
  const after = `It began ${formatDuration(startedAt - run.startedAt)} after the deploy of ${commitLine(plan.to, plan.subject)}`;
  const mayGoBack = !isUndone && state === 'open' && canGoLive(project);
  return {
    ...wording,
    facts: [`🚀 ${after}${isUndone ? ', which has been rolled back' : ''}`],
    buttons: [
      ...(wording.buttons ?? []),
      ...(mayGoBack ? [{ label: 'Roll back', command: `/rollback ${project.id}` }] : []),
    ],
  };
}
