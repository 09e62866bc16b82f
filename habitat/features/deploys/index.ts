import { DAY } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { errorMarkdown, escapeMarkdown } from '../../core/base/markdown.ts';
import type { Button } from '../../core/base/reply.ts';
import type { Feature, JobHandler } from '../../core/conversation/feature.ts';
import { withDeploy } from './aftermath.ts';
import { deployCommands } from './commands.ts';
import type { DeployContext, DeployServices } from './context.ts';
import { isUnderWay, type Deploy } from './deploy.ts';
import { Deploys } from './deploys.ts';
import { giveUp, go } from './going.ts';
import { keep } from './keeping.ts';
import { LiveCheckouts } from './live-checkout.ts';
import { prepare } from './offer.ts';
import { uncuredSource } from './rollback.ts';
import { Rounds } from './rounds.ts';
import { offerTool } from './tool.ts';
import { withoutPull } from './ways.ts';

const KEEP_MS = 90 * DAY;

export type DeploysFeature = Feature & Pick<Rounds, 'idle'>;

/** Shipping, watching what was shipped, and taking it back. No step of it uses a model. */
export function deploysFeature(services: DeployServices): DeploysFeature {
  const deploys = new Deploys(services);
  const context = { ...services, deploys, checkouts: new LiveCheckouts(services.machines) };
  const rounds = new Rounds(context);
  const tools = [offerTool(context)];
  services.incidents.register(uncuredSource);
  services.machines.nameCommands(({ commands }) =>
    [withoutPull(commands?.deploy ?? '') ?? []].flat(),
  );
  services.incidents.announcer.reword((incident, wording) =>
    withDeploy(context, incident, wording),
  );

  return {
    tools: () => tools,
    commands: deployCommands(context),
    jobs: { deploy: deployJob(context, () => rounds.wake()) },
    openNow: () =>
      deploys
        .active()
        .filter(isUnderWay)
        .map(
          ({ kind, projectId, state }) =>
            `a ${kind === 'rollback' ? kind : 'deploy'} of ${projectId} (${state})`,
        ),
    start: () => rounds.start(),
    idle: () => rounds.idle(),
    stop: () => rounds.stop(),
    prune: (now) => deploys.prune(now - KEEP_MS),
  };
}

function deployJob(context: DeployContext, wake: () => void): JobHandler {
  const { deploys } = context;
  const deployOf = (payload: unknown): Deploy => deploys.get((payload as { id: number }).id);

  async function abandon(deploy: Deploy, why: string, buttons?: Button[]): Promise<void> {
    if (deploy.state === 'going') await giveUp(context, deploy, why);
    if (deploy.state === 'keeping') {
      const notes = [...(deploy.notes ?? []), `⚠️ I could not finish with it. ${why}`];
      deploys.save({ ...deploy, state: 'doubtful', notes }, { isNews: true });
    }
    if (deploy.state !== 'preparing') return;

    // A note in italics says what was being done, and any other what was found.
    const notes = [...(deploy.notes ?? []).filter((note) => !note.startsWith('_')), why];
    deploys.save(
      { ...deploy, state: 'stopped', notes, buttons },
      { isNews: Boolean(deploy.notes) },
    );
  }

  return {
    async run({ payload, scope: { signal } }): Promise<undefined> {
      const deploy = deployOf(payload);
      try {
        if (deploy.state === 'preparing') await prepare(context, deploy, signal);
        if (deploy.state === 'going') await go(context, deploy, signal);
        if (deploy.state === 'keeping') await keep(context, deploy, signal);
      } catch (error) {
        // A full disk is the queue's to report. The rounds take the deploy up again.
        if (signal.aborted || !(error instanceof JeevesError) || error.code === 'STORAGE_FAILED')
          throw error;
        await abandon(deployOf(payload), errorMarkdown(error), error.buttons);
      }
      wake();
    },

    // The deploy's card tells of a failure, so the job itself has nothing to add.
    abandon: ({ payload }, why) => abandon(deployOf(payload), why).then(() => []),
    describe: (payload) => ({
      title: `A deploy of ${escapeMarkdown(deployOf(payload).projectId)}`,
    }),
  };
}
