import type { Feature } from '../../core/conversation/feature.ts';
import { boardCommand, keepBoard } from './board.ts';
import type { OverviewServices } from './context.ts';
import { morningCommands, offerMornings } from './morning.ts';
import { openIncidents } from './open-now.ts';

export type { StandingServices } from './context.ts';
export { incidentLines, standingOf } from './standing.ts';

/** How things stand, unasked: the pinned board, the morning digest, and a line for the orchestrator. */
export function overviewFeature(services: OverviewServices): Feature {
  const repeaters = [keepBoard(services), offerMornings(services)];
  return {
    commands: [boardCommand(services), ...morningCommands(services)],
    openNow: (scope) => openIncidents(services, scope),
    start() {
      for (const repeater of repeaters) repeater.start();
    },
    async stop() {
      await Promise.all(repeaters.map((repeater) => repeater.stop()));
    },
  };
}
