import * as z from 'zod';
import type { Settings, ValuesOf } from '../../core/workspace/config.ts';

/** US dollars for a million tokens. */
const rate = z.number().nonnegative();

const configKeys = {
  /** By `provider/model`. */
  prices: z
    .record(
      z.string(),
      z.object({
        input: rate,
        output: rate,
        cacheRead: rate.optional(),
        cacheWrite: rate.optional(),
      }),
    )
    .default({}),
  /** US dollars. */
  dailyBudget: z.number().positive().optional(),
};

export const costSettings: Settings = { config: configKeys };

declare module '../../core/workspace/config.ts' {
  interface Config extends ValuesOf<typeof configKeys> {}
}
