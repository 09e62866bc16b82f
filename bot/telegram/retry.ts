import { sleep } from '../../habitat/internal.ts';
import { describeOutage, isRefusal, retryDelay } from './errors.ts';
import type { BotContext } from './context.ts';
import type { HealthMonitor } from './health.ts';

/** Repeats a call that the bot cannot start without, through any outage. A refusal is final. */
export async function untilAnswered<T>(
  { clock, stopping }: BotContext,
  health: HealthMonitor,
  call: () => Promise<T>,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await call();
    } catch (error) {
      stopping.throwIfAborted();
      if (isRefusal(error, 400, 401, 404)) throw error;
      health.fail(`${describeOutage(error)} Jeeves keeps trying.`);
      await sleep(clock, retryDelay(error, failures), stopping);
    }
  }
}
