import { escapeMarkdown, inlineCode } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import type { CostServices } from './budget.ts';
import { formatCost, loadPrices } from './prices.ts';
import { periodsAt, Spending } from './spending.ts';
import { requestsSince, type UsageRow } from './usage-log.ts';

class Period {
  readonly total = new Spending();
  readonly byProject = new Map<string | null, Spending>();

  add(row: UsageRow, dollars: number | undefined): void {
    const share = this.byProject.get(row.project) ?? new Spending();
    this.byProject.set(row.project, share);
    share.add(row, dollars);
    this.total.add(row, dollars);
  }
}

/** The answer to /usage. */
export async function describeUsage({ clock, database, workspace }: CostServices): Promise<string> {
  const config = workspace.config.current();
  const priceOf = await loadPrices(config);
  const starts = periodsAt(clock.now(), workspace.timeZone());

  const [today, month] = [new Period(), new Period()];
  for (const row of requestsSince(database, starts.month)) {
    const dollars = priceOf(row);
    month.add(row, dollars);
    if (row.at >= starts.day) today.add(row, dollars);
  }

  const sections = [describePeriod('Today', today), describePeriod('This month', month)];
  if (config.dailyBudget) {
    const share = Math.floor((100 * today.total.dollars) / config.dailyBudget);
    const used = today.total.unpriced.size > 0 ? `at least ${share}%` : `${share}%`;
    sections.push(`Daily budget: ${formatCost(config.dailyBudget)}, ${used} used.`);
  }
  if (month.total.unpriced.size > 0) {
    const models = [...month.total.unpriced].map(inlineCode).join(', ');
    sections.push(`No price is known for ${models}. Add it under \`prices\` in config.json.`);
  }
  return sections.join('\n\n');
}

function describePeriod(title: string, { total, byProject }: Period): string {
  if (total.requests === 0) return `**${title}**: no model requests.`;

  const shares = [...byProject]
    .sort(([, a], [, b]) => b.dollars - a.dollars || b.input - a.input)
    .map(([project, share]) => {
      const name = project === null ? 'main chat' : escapeMarkdown(project);
      return `- ${name}: ${costOf(share)}, ${count(share.input + share.output)} tokens`;
    });
  return [
    `**${title}**: ${costOf(total)}, ${plural(total.requests, 'request')}`,
    `In ${count(total.input)} (${count(total.cached)} cached)`,
    `Out ${count(total.output)} (${count(total.thinking)} thinking)`,
    ...shares,
  ].join('\n');
}

function costOf({ dollars, unpriced }: Spending): string {
  if (unpriced.size === 0) return formatCost(dollars);
  return dollars > 0 ? `${formatCost(dollars)} + unknown` : 'cost unknown';
}

function count(tokens: number): string {
  return tokens.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 1 });
}
