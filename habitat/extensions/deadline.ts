import { formatDuration, unlessAborted, type Clock } from '../base/clock.ts';
import { JeevesError } from '../base/errors.ts';

/** Runs somebody else's code for at most `ms`, whether or not it heeds the signal that it is given. */
export async function withDeadline<T>(
  { clock, ms, signal }: { clock: Clock; ms: number; signal?: AbortSignal },
  work: (signal: AbortSignal) => PromiseLike<T>,
): Promise<T> {
  const timeout = new AbortController();
  const cancel = clock.after(ms, () => {
    timeout.abort(new JeevesError('TIMEOUT', `It gave no answer within ${formatDuration(ms)}.`));
  });
  const either = AbortSignal.any(signal ? [signal, timeout.signal] : [timeout.signal]);
  try {
    return await unlessAborted(work(either), either);
  } finally {
    cancel();
  }
}
