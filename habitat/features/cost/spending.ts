// Costs are worked out from the stored tokens each time, so a price added later counts for the past too.
import type { PriceOf } from './prices.ts';
import { DAY } from '../../core/base/clock.ts';
import type { Database } from '../../core/store/database.ts';

export interface UsageRow {
  id: number;
  at: number;
  project: string | null;
  provider: string;
  model: string;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  thinking: number;
}

const PAGE = 1000;

/** The requests since a time, oldest first, a page at a time. */
export function* requestsSince(
  database: Database,
  since: number,
  afterId = 0,
): Generator<UsageRow> {
  const first = database.get<{ id: number | null }>(
    'SELECT rowid AS id FROM usage WHERE at >= ? ORDER BY at LIMIT 1',
    since,
  );
  if (!first?.id) return;

  for (let last = Math.max(afterId, first.id - 1); ;) {
    const rows = database.all<UsageRow>(
      `SELECT rowid AS id, at, project, provider, model, input, output, thinking,
         cache_read AS cacheRead, cache_write AS cacheWrite
       FROM usage WHERE rowid > ? AND +at >= ? ORDER BY rowid LIMIT ${PAGE}`,
      last,
      since,
    );
    yield* rows;
    if (rows.length < PAGE) return;
    last = rows.at(-1)?.id ?? last;
  }
}

/** A running total of requests. */
export class Spending {
  requests = 0;
  input = 0;
  output = 0;
  cached = 0;
  thinking = 0;
  /** Of the requests whose price is known. */
  dollars = 0;
  /** The models that have no price, as `provider/model`. */
  readonly unpriced = new Set<string>();

  add(row: UsageRow, dollars: ReturnType<PriceOf>): void {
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
