// A turn that is cut short still gets an ending, and each of its open calls a true result.
import type { CallJournal, CallResult } from '../store/calls.ts';
import type { Outcome } from '../store/entries.ts';
import type { Fate } from '../store/inbox.ts';
import type { Session } from '../store/session.ts';
import { INTERRUPTED, NOT_RUN } from './results.ts';
import type { TurnRecord } from './turn-record.ts';

const ENDINGS: Record<Fate, { outcome: Outcome; content: string }> = {
  stopped: { outcome: 'stopped', content: 'The user stopped this.' },
  'set-aside': { outcome: 'withheld', content: 'Jeeves kept going down, and set this aside.' },
  finished: { outcome: 'failed', content: 'This failed, and the user was told.' },
  unknown: { outcome: 'failed', content: 'This was cut short.' },
};

/** The ids of the turns in a session that have begun and not ended. */
export function unendedTurns({ entries }: Session): Set<string> {
  const unended = new Set<string>();
  for (const { turnId, outcome } of entries) {
    if (turnId && outcome) unended.delete(turnId);
    else if (turnId) unended.add(turnId);
  }
  return unended;
}

export function endEarly(record: TurnRecord, fate: Fate, journal: CallJournal): void {
  const resultOf = (key: string): CallResult => {
    const started = journal.find(key);
    // If the inbox has forgotten the job, the journal may have forgotten that the call started.
    const failure = started || fate === 'unknown' ? INTERRUPTED : NOT_RUN;
    return started?.result ?? { content: JSON.stringify(failure), isError: true };
  };

  const open = record.openCalls();
  const results = open.map(({ key }) => resultOf(key));
  if (open.length > 0) record.appendResults(open, results);
  record.append({ type: 'assistant', ...ENDINGS[fate] });
}
