// What several sources have in common.
import type { Button } from '../../core/base/reply.ts';
import type { Finding, Incident } from '../incidents/index.ts';
import { parseMaxAge } from './settings.ts';

export function fixButton({ id, subject }: Incident): Button {
  return { label: 'Fix', command: `/fix ${subject.project} #${id}` };
}

/** A state that fails once `since` lies further back than `limit`, which is such as "30m". */
export function staleness(
  { cause, ...trouble }: { key: string; title: string; place?: string; cause: string },
  { since, limit, now }: { since: number; limit: string; now: number },
): Finding {
  if (now - since <= (parseMaxAge(limit) ?? Infinity)) return { key: trouble.key, state: 'well' };
  return { ...trouble, state: 'failing', sample: `${cause} for more than ${limit}.`, since };
}
