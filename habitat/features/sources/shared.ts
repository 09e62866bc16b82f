// What several sources have in common.
import type { Finding, Incident, Wording } from '../incidents/index.ts';
import { parseMaxAge } from './settings.ts';

/** The wording of trouble that a change to the code may have caused, and may mend. */
export function fixable({ id, subject }: Incident, recovery?: string): Wording {
  const fix = { label: 'Fix', command: `/fix ${subject.project} #${id}` };
  return { showsCommits: true, buttons: [fix], recovery };
}

/** A state that fails once `since` lies further back than `limit`, which is such as "30m". */
export function staleness(
  { cause, ...trouble }: { key: string; title: string; place?: string; cause: string },
  { since, limit, now }: { since: number; limit: string; now: number },
): Finding {
  if (now - since <= (parseMaxAge(limit) ?? Infinity)) return { key: trouble.key, state: 'well' };
  return { ...trouble, state: 'failing', sample: `${cause} for more than ${limit}.`, since };
}
