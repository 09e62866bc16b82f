// When something will be full, from how much of it was free before.
import { DAY, HOUR, MINUTE } from '../../core/base/clock.ts';

export interface Reading {
  at: number;
  free: number;
}

export interface Forecast {
  /** Infinite when it is not filling. */
  fullInMs: number;
  /** How far back the rate was measured. */
  overMs: number;
  /** It has lost space minute after minute, as it does to a runaway log and not to one download. */
  isSteady: boolean;
}

const RECENT_MS = 10 * MINUTE;
const FEWEST_MS = 5 * MINUTE;
/** A whole day takes in a nightly backup and the rotation of logs. */
const KEEP_MS = DAY + HOUR;
const OLD_READINGS_APART_MS = HOUR;
/** A recent rate says little about a day that is further off than this. */
const SOON_MS = 6 * HOUR;

/** Keeps every recent reading, and one an hour before that. */
export function withReading(readings: Reading[], reading: Reading): Reading[] {
  const kept: Reading[] = [];
  for (const one of readings) {
    const age = reading.at - one.at;
    const isApart = one.at - (kept.at(-1)?.at ?? -Infinity) >= OLD_READINGS_APART_MS;
    if (age > 0 && age <= KEEP_MS && (age <= RECENT_MS || isApart)) kept.push(one);
  }
  return [...kept, reading];
}

/** Undefined until it has been watched for some minutes. */
export function forecastOf(readings: Reading[]): Forecast | undefined {
  const [first, last] = [readings[0], readings.at(-1)];
  if (!first || !last || last.at - first.at < FEWEST_MS) return undefined;
  const fullAt = (rate: number): number => (rate > 0 ? last.free / rate : Infinity);

  const recent = readings.filter(({ at }) => last.at - at <= RECENT_MS);
  const rates = recent.slice(1).map((one, index) => rateOf(recent[index] as Reading, one));
  const usual = rates.toSorted((a, b) => a - b)[Math.floor((rates.length - 1) / 2)] ?? 0;
  const overMs = last.at - (recent[0] as Reading).at;
  if (overMs >= FEWEST_MS && fullAt(usual) <= SOON_MS) {
    return { fullInMs: fullAt(usual), overMs, isSteady: true };
  }
  return { fullInMs: fullAt(rateOf(first, last)), overMs: last.at - first.at, isSteady: false };
}

function rateOf(from: Reading, to: Reading): number {
  return (from.free - to.free) / (to.at - from.at);
}
