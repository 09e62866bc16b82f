import type { Feature } from '../../core/conversation/feature.ts';
import type { Budget, CostServices } from './budget.ts';

/** /usage and the daily budget. Without a budget, a turn loads none of it. */
export function costFeature(services: CostServices): Feature {
  let loading: Promise<Budget> | undefined;
  const budget = (): Promise<Budget> =>
    (loading ??= import('./budget.ts').then(({ Budget }) => new Budget(services)));
  const dailyBudget = (): number | undefined => services.workspace.config.current().dailyBudget;

  return {
    async beforeStep(step) {
      const dollars = dailyBudget();
      if (dollars) await (await budget()).enforce(step, dollars);
    },

    async afterStep(step) {
      const dollars = dailyBudget();
      if (dollars) await (await budget()).warn(step, dollars);
    },

    commands: [
      {
        name: 'usage',
        description: 'Tokens and cost, today and this month',
        effect: 'read',
        run: async () => (await import('./usage.ts')).describeUsage(services),
      },
      {
        name: 'budget_lift',
        description: 'Ignore the daily budget until midnight',
        effect: 'repeatable',
        ownerOnly: true,
        hidden: true,
        async run() {
          if (!dailyBudget())
            return 'There is no daily budget. `dailyBudget` in config.json sets one.';
          (await budget()).liftForToday();
          return 'The budget is lifted until midnight.';
        },
      },
    ],
  };
}
