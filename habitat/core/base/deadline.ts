import { formatDuration, unlessAborted, type Clock } from './clock.ts';
import { JeevesError } from './errors.ts';

/**
 * Runs work that ends with TIMEOUT after `ms`, or sooner when the caller's own signal fires, whether
 * or not it heeds the signal that it is given.
 */
export async function withDeadline<T>(
  { clock, ms, signal }: { clock: Clock; ms: number; signal?: AbortSignal },
  work: (signal: AbortSignal) => PromiseLike<T>,
): Promise<T> {
  const deadline = new AbortController();
  const message = `There was no answer within ${formatDuration(ms)}.`;
  const cancel = clock.after(ms, () => deadline.abort(new JeevesError('TIMEOUT', message)));

  const either = AbortSignal.any(signal ? [signal, deadline.signal] : [deadline.signal]);
  try {
    return await unlessAborted(work(either), either);
  } finally {
    cancel();
  }
}
