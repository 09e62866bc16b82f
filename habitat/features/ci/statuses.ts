// The words that CI systems and test runners use for a result. One that is not here is never
// guessed at: its record counts as unread.
export type Outcome = 'failed' | 'passed' | 'warning' | 'pending';

const WORDS: Record<Outcome, string> = {
  failed: `fail failed failing failure error errored broken unstable red not_ok crashed faulted
    timed_out timeout expired startup_failure infrastructure_fail internal_error still_failing
    failed_with_errors`,
  passed: 'success successful succeeded pass passed passing ok fixed green',
  warning: `warn warning neutral cancelled canceled aborted stopped killed terminated declined
    skip skipped not_run not_built no_tests stale action_required unauthorized manual soft_failed
    partially_succeeded succeeded_with_issues success_with_warnings passed_with_warnings`,
  pending: `pending queued running in_progress started working building created requested scheduled
    preparing waiting waiting_for_resource not_started not_running on_hold blocked paused expected
    cancelling canceling`,
};

const OUTCOMES = new Map(
  Object.entries(WORDS).flatMap(([outcome, words]) =>
    words.split(/\s+/).map((word) => [lettersOf(word), outcome as Outcome] as const),
  ),
);

/** `timed_out`, `TimedOut` and `timed out` are the same word. */
export function outcomeOf(status: string): Outcome | undefined {
  return OUTCOMES.get(lettersOf(status));
}

function lettersOf(word: string): string {
  return word.toLowerCase().replace(/[-_\s]/g, '');
}
