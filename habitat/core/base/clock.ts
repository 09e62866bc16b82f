import parse from 'parse-duration';

/** Time is passed in, so that tests move it by hand and never wait. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Milliseconds that only go forward, even when the date is set back. Use it for intervals. */
  monotonic(): number;
  /** Calls back once after a delay. Returns a function that cancels the call. */
  after(ms: number, callback: () => void): () => void;
}

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Node fires a longer timer at once, so longer waits are taken in stages. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),

  after(ms, callback) {
    let timer: NodeJS.Timeout;
    const wait = (left: number): void => {
      timer =
        left > LONGEST_TIMER_MS
          ? setTimeout(() => wait(left - LONGEST_TIMER_MS), LONGEST_TIMER_MS)
          : setTimeout(callback, Math.max(0, left));
    };
    wait(ms);
    return () => clearTimeout(timer);
  },
};

/** Waits on the given clock. Rejects with the signal's reason when it is aborted. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  let cancel = (): void => {};
  const elapsed = new Promise<void>((resolve) => (cancel = clock.after(ms, resolve)));
  return unlessAborted(elapsed, signal).finally(() => cancel());
}

/** Stops waiting for work that may ignore its signal. */
export function unlessAborted<T>(work: PromiseLike<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    else signal?.addEventListener('abort', abort, { once: true });

    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', abort));
  });
}

/** A span as a person would say it: "45 s", "12 min", "3 h", "2 days". */
export function formatDuration(ms: number): string {
  if (ms < 90 * SECOND) return `${Math.max(0, Math.round(ms / SECOND))} s`;
  if (ms < 90 * MINUTE) return `${Math.round(ms / MINUTE)} min`;
  if (ms < 36 * HOUR) return `${Math.round(ms / HOUR)} h`;
  return `${Math.round(ms / DAY)} days`;
}

/** The library skips what it does not know, so it is given only numbers that have a clear unit. */
const DURATION =
  /^(?:\d+(?:\.\d+)? *(?:[smhdw]|(?:sec|second|min|minute|hr|hour|day|wk|week)s?)(?![a-z])|[\s,]|and)+$/i;
/** A capital M after a small number may be meant as months. */
const MAYBE_MONTHS = /^\s*(?:\d|1[0-2])(?:\.\d+)? *M(?![a-zA-Z])/;

/** The milliseconds in "90s", "1h30m", "2 hrs" or "1 week". Undefined for zero, or if unclear. */
export function parseDuration(typed: string): number | undefined {
  // A phone may put a no-break space between a number and its unit.
  const text = typed.replace(/\s/g, ' ');
  const ms = DURATION.test(text) && !MAYBE_MONTHS.test(text) ? parse(text) : null;
  return ms && Number.isFinite(ms) ? ms : undefined;
}
