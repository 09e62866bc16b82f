// Costs are worked out from the stored tokens each time, so a price that is added later also
// applies to past requests.
import { DAY } from '../../core/base/clock.ts';
import type { UsageRow } from './usage-log.ts';

/** A running total of requests. */
export class Spending {
  requests = 0;
  input = 0;
  output = 0;
  cached = 0;
  thinking = 0;
  /** The cost of the requests whose price is known. */
  dollars = 0;
  /** The models that have no price, as `provider/model`. */
  readonly unpriced = new Set<string>();

  add(row: UsageRow, dollars: number | undefined): void {
    this.requests++;
    this.input += row.input;
    this.output += row.output;
    this.cached += row.cacheRead;
    this.thinking += row.thinking;
    if (dollars === undefined) this.unpriced.add(`${row.provider}/${row.model}`);
    else this.dollars += dollars;
  }
}

/** The first moments of the day and of the month that `now` falls in, where the owner lives. */
export function periodsAt(now: number, timeZone: string): { day: number; month: number } {
  // Swedish writes dates as ISO does, so they sort as text.
  const format = new Intl.DateTimeFormat('sv-SE', { dateStyle: 'short', timeZone });

  // Searching for the moment that the date began is right on the days when clocks change, too.
  const startOf = (date: string): number => {
    let [before, within] = [now - 33 * DAY, now];
    while (within - before > 1) {
      const middle = Math.floor((before + within) / 2);
      if (format.format(middle) >= date) within = middle;
      else before = middle;
    }
    return within;
  };
  const today = format.format(now);
  return { day: startOf(today), month: startOf(today.slice(0, 'YYYY-MM'.length)) };
}
