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
 * or not it heeds the signal that it is given.
 */
export async function withDeadline<T>(
  { clock, ms, signal, message = `There was no answer within ${formatDuration(ms)}.` }: Deadline,
  work: (signal: AbortSignal) => PromiseLike<T>,
): Promise<T> {
  const deadline = new AbortController();
  const cancel = clock.after(ms, () => deadline.abort(new JeevesError('TIMEOUT', message)));

  const either = AbortSignal.any(signal ? [signal, deadline.signal] : [deadline.signal]);
  try {
    return await unlessAborted(work(either), either);
  } finally {
    cancel();
  }
}
