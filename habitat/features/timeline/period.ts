import { DAY } from '../../core/base/clock.ts';
import { parsePeriod } from '../../core/base/period.ts';
import type { Services } from '../services.ts';
import type { Period } from './entry.ts';

/** A period as it was typed. By default it is the day before its end, which is now. */
export function periodOf(
  { clock, workspace }: Pick<Services, 'clock' | 'workspace'>,
  typed: { since?: string; until?: string },
): Period {
  const now = clock.now();
  const asked = parsePeriod(typed, now, workspace.timeZone());
  const until = Math.min(asked.until ?? now, now);
  return { since: asked.since ?? until - DAY, until };
}
