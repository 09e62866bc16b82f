import { formatDuration, SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { codeOf, messageOf } from '../../core/base/errors.ts';
import type { Source } from '../incidents/index.ts';
import type { Services } from '../services.ts';
import { fixable } from './shared.ts';

type HealthServices = Pick<Services, 'clock' | 'fetch'>;

const TIMEOUT_MS = 10 * SECOND;

export function healthSource(services: HealthServices): Source {
  return {
    name: 'health',
    watches: ({ healthUrl }) => healthUrl && 'a failing health check',
    describe: (incident) => fixable(incident, 'the health check passes again'),

    async check({ project: { healthUrl }, signal }) {
      if (!healthUrl) return [];
      const url = new URL(healthUrl);
      // The card shows neither the query nor a password.
      const key = url.origin + url.pathname;

      const sample = await faultOf(services, url, signal);
      if (!sample) return [{ key, state: 'well', isUp: true }];
      return [
        { key, state: 'failing', down: 'app', title: 'The health check fails', place: key, sample },
      ];
    },
  };
}

/** The owner wrote or approved the URL, so unlike a model's it may be a private address. */
async function faultOf(
  { clock, fetch }: HealthServices,
  url: URL,
  stopped: AbortSignal,
): Promise<string | undefined> {
  const message = `No answer in ${formatDuration(TIMEOUT_MS)}`;
  try {
    const response = await withDeadline(
      { clock, ms: TIMEOUT_MS, signal: stopped, message },
      (signal) => fetch(url.origin + url.pathname + url.search, { headers: authOf(url), signal }),
    );
    await response.body?.cancel();
    return response.ok ? undefined : `HTTP ${response.status} ${response.statusText}`.trim();
  } catch (error) {
    const reason = (error as Error).cause ?? error;
    return messageOf(reason) || (codeOf(reason) ?? 'No answer');
  }
}

/** `fetch` refuses a URL that holds a password, so it goes in a header. */
function authOf({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return { authorization: `Basic ${pair.toString('base64')}` };
}
