import type { StepInfo } from '../../core/agent/contribution.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { inlineCode } from '../../core/base/markdown.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Config } from '../../core/workspace/config.ts';
import type { Services } from '../services.ts';
import { formatCost, loadPrices } from './prices.ts';
import { periodsAt, Spending } from './spending.ts';
import { requestsSince } from './usage-log.ts';

export type CostServices = Pick<Services, 'clock' | 'database' | 'workspace' | 'conversations'>;

/** What has been said and decided about one day. It is stored, so a restart repeats nothing. */
interface DayState {
  day: number;
  told: string[];
  lifted?: boolean;
}

/** Shares of the budget. */
const WARN_AT = 0.8;
const PAUSE_BACKGROUND_AT = 1;
const PAUSE_CHAT_AT = 1.5;

const SETTING = 'budget';
const LIFT_BUTTON = [[{ label: 'Lift it for today', command: '/budget_lift' }]];

/** Holds each day's spending to `dailyBudget`. */
export class Budget {
  readonly #services: CostServices;
  #tally: { day: number; config: Config; lastId: number; spending: Spending } | undefined;

  constructor(services: CostServices) {
    this.#services = services;
  }

  /** Refuses a request that the budget does not cover. */
  async enforce(step: StepInfo): Promise<void> {
    const budget = this.#services.workspace.config.current().dailyBudget;
    if (!budget) return;
    const { dollars } = await this.#spentToday();
    const isBackground = step.job?.background ?? false;
    const limit = budget * (isBackground ? PAUSE_BACKGROUND_AT : PAUSE_CHAT_AT);
    if (dollars < limit || this.#state().lifted) return;

    const paused = isBackground
      ? 'background work is paused'
      : 'I am making no more model requests';
    throw new JeevesError(
      'BUDGET_SPENT',
      `${describeSpent(dollars, budget)}, so ${paused} until midnight. Commands still work. ` +
        'The owner can send `/budget_lift` to carry on today.',
    );
  }

  /** Tells the owner, once a day, of each line that spending has crossed. */
  async warn(step: StepInfo): Promise<void> {
    const budget = this.#services.workspace.config.current().dailyBudget;
    if (!budget) return;
    const { dollars, unpriced } = await this.#spentToday();
    const spent = describeSpent(dollars, budget);

    if (dollars >= budget * PAUSE_BACKGROUND_AT) {
      const chatLimit = formatCost(budget * PAUSE_CHAT_AT);
      const text = `${spent}. Background work is paused until midnight, and chat stops at ${chatLimit}.`;
      this.#tellOnce(step, `spent-${budget}`, { text, buttons: LIFT_BUTTON });
    } else if (dollars >= budget * WARN_AT) {
      const text = `${spent}. Background work pauses when it is used up. See /usage.`;
      this.#tellOnce(step, `warned-${budget}`, { text });
    }

    for (const model of unpriced) {
      const text = `No price is known for ${inlineCode(model)}, so the daily budget cannot count it. Add it under \`prices\` in config.json.`;
      this.#tellOnce(step, model, { text });
    }
  }

  liftForToday(): string {
    if (!this.#services.workspace.config.current().dailyBudget) {
      return 'There is no daily budget. `dailyBudget` in config.json sets one.';
    }
    this.#services.database.saveSetting(SETTING, { ...this.#state(), lifted: true });
    return 'The budget is lifted until midnight.';
  }

  #tellOnce({ job }: StepInfo, topic: string, reply: Reply): void {
    const { conversations, database } = this.#services;
    const state = this.#state();
    const conversation = conversations.home() ?? job?.conversation;
    if (!conversation || state.lifted || state.told.includes(topic)) return;

    conversations.post(conversation, reply, `budget:${state.day}:${topic}`);
    database.saveSetting(SETTING, { ...state, told: [...state.told, topic] });
  }

  #state(): DayState {
    const day = this.#today();
    const saved = this.#services.database.setting<DayState>(SETTING);
    return saved?.day === day ? saved : { day, told: [] };
  }

  /** Prices only the requests that are new since the last call, whichever process made them. */
  async #spentToday(): Promise<Spending> {
    const { database, workspace } = this.#services;
    const config = workspace.config.current();
    const priceOf = await loadPrices(config);
    const day = this.#today();

    if (this.#tally?.day !== day || this.#tally.config !== config) {
      this.#tally = { day, config, lastId: 0, spending: new Spending() };
    }
    for (const row of requestsSince(database, day, this.#tally.lastId)) {
      this.#tally.spending.add(row, priceOf(row));
      this.#tally.lastId = row.id;
    }
    return this.#tally.spending;
  }

  #today(): number {
    const { clock, workspace } = this.#services;
    return periodsAt(clock.now(), workspace.timeZone()).day;
  }
}

function describeSpent(dollars: number, budget: number): string {
  return `Today's requests have cost ${formatCost(dollars)} of the ${formatCost(budget)} daily budget`;
}
