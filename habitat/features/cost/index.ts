import type { Feature } from '../../core/conversation/feature.ts';
import { Budget, type CostServices } from './budget.ts';
import { describeUsage } from './report.ts';
import { pruneUsage, recordUsage } from './usage-log.ts';

export { formatCost, loadPrices, type PriceOf } from './prices.ts';

/** Records the tokens of every model request, answers /usage, and holds each day to its budget. */
export function costFeature(services: CostServices): Feature {
  const { clock, database } = services;
  const budget = new Budget(services);

  return {
    beforeStep: (step) => budget.enforce(step),
    afterStep(step, usage) {
      recordUsage(database, clock.now(), step, usage);
      return budget.warn(step);
    },
    prune: (now) => pruneUsage(database, now),

    commands: [
      {
        name: 'usage',
        description: 'Tokens and cost, today and this month',
        effect: 'read',
        run: () => describeUsage(services),
      },
      {
        name: 'budget_lift',
        description: 'Ignore the daily budget until midnight',
        effect: 'repeatable',
        ownerOnly: true,
        hidden: true,
        run: () => budget.liftForToday(),
      },
    ],
  };
}
