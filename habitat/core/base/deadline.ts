import { formatDuration, unlessAborted, type Clock } from './clock.ts';
import { JeevesError } from './errors.ts';

interface Deadline {
  clock: Clock;
  ms: number;
  signal?: AbortSignal;
  /** What the TIMEOUT error says, in place of "There was no answer within…". */
  message?: string;
}

/**
 * Runs work that ends with TIMEOUT after `ms`, or sooner when the caller's own signal fires, whether
 * or not it heeds the signal that it is given. Work that calls `restart` at each sign of life has a
 * limit on its silence instead.
 */
export async function withDeadline<T>(
  { clock, ms, signal, message = `There was no answer within ${formatDuration(ms)}.` }: Deadline,
  work: (signal: AbortSignal, restart: () => void) => PromiseLike<T>,
): Promise<T> {
  const deadline = new AbortController();
  const expire = (): void => deadline.abort(new JeevesError('TIMEOUT', message));
  let cancel = clock.after(ms, expire);
  let isOver = false;
  const restart = (): void => {
    cancel();
    if (!isOver) cancel = clock.after(ms, expire);
  };

  const either = AbortSignal.any(signal ? [signal, deadline.signal] : [deadline.signal]);
  try {
    return await unlessAborted(work(either, restart), either);
  } finally {
    isOver = true;
    cancel();
  }
}
