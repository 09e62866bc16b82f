// When an event that is known deserves another alert. Pure functions of the time.
import { DAY, HOUR, MINUTE, SECOND } from '../../core/base/clock.ts';

export interface Rate {
  /** When the minute that is being counted began, and its count so far. */
  minuteAt: number;
  count: number;
  /** A moving average of the earlier minutes. */
  usual: number;
  /** The longest silence that the event has come back from. */
  longestGap: number;
  /** The owner has just been told, so no spike is reported before this. */
  calmUntil: number;
  /** The count of its busiest earlier minute, and the pace that the owner knew of on muting it. */
  peak?: number;
  mutedPace?: number;
}

/** An incident closes after this long without its event. */
export const QUIET_MS = HOUR;

const SPIKE_LEAST = 20;
const SPIKE_FACTOR = 10;
const STREAM_LEAST = 5;
const SMOOTHING = 0.1;
const CALM_AFTER_ALERT_MS = 10 * MINUTE;
const CALM_AFTER_SPIKE_MS = HOUR;

export function freshRate(now: number, longestGap = 0): Rate {
  return { minuteAt: now, count: 0, usual: 0, longestGap, calmUntil: now + CALM_AFTER_ALERT_MS };
}

export function counted(rate: Rate, count: number, now: number): Rate {
  const minutes = Math.floor((now - rate.minuteAt) / MINUTE);
  // The date has been set back. Counting on would crowd all of that time into one minute.
  if (minutes < 0) return { ...rate, minuteAt: now, count };
  if (minutes === 0) return { ...rate, count: rate.count + count };

  const afterLast = rate.usual + SMOOTHING * (rate.count - rate.usual);
  const usual = afterLast * (1 - SMOOTHING) ** (minutes - 1);
  const peak = Math.max(rate.peak ?? 0, rate.count);
  return { ...rate, minuteAt: rate.minuteAt + minutes * MINUTE, count, usual, peak };
}

export function isSpiking({ count, usual, calmUntil }: Rate, now: number): boolean {
  return now >= calmUntil && count >= SPIKE_LEAST && count >= SPIKE_FACTOR * usual;
}

/** A stream that is muted in its first seconds is measured by what it will come to in a minute. */
export function whenMuted(rate: Rate, lastSeenAt: number, now: number): Rate {
  const { minuteAt, count, peak = 0 } = rate;
  const isStream = count >= STREAM_LEAST && lastSeenAt - minuteAt >= SECOND;
  const pace = isStream ? (count * MINUTE) / Math.max(now - minuteAt, SECOND) : count;
  return { ...rate, mutedPace: Math.max(pace, count, peak) };
}

/** A mute is for the error at the pace that the owner knew. Far more of it is another matter. */
export function breaksMute(rate: Rate, now: number): boolean {
  const { count, mutedPace } = rate;
  if (mutedPace === undefined) return isSpiking(rate, now);
  return count >= SPIKE_LEAST && count >= SPIKE_FACTOR * mutedPace;
}

export function afterSpike(rate: Rate, now: number): Rate {
  return { ...rate, calmUntil: now + CALM_AFTER_SPIKE_MS, mutedPace: undefined };
}

/** An event that comes every two hours has not come back each time: that is its pace. */
export function hasReturned({ longestGap }: Rate, gap: number): boolean {
  return gap >= Math.min(DAY, Math.max(QUIET_MS, 2 * longestGap));
}
