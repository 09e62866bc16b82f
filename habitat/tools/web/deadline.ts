import { formatDuration, unlessAborted, type Clock } from '../../base/clock.ts';
import { JeevesError } from '../../base/errors.ts';

/** Runs work that ends with TIMEOUT after `ms`, or sooner when the caller's own signal fires. */
export async function withDeadline<T>(
  { clock, ms, signal }: { clock: Clock; ms: number; signal: AbortSignal },
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const message = `There was no result within ${formatDuration(ms)}. Try again later.`;
  const cancel = clock.after(ms, () => deadline.abort(new JeevesError('TIMEOUT', message)));

  const either = AbortSignal.any([signal, deadline.signal]);
  try {
    return await unlessAborted(work(either), either);
  } finally {
    cancel();
  }
}
