// Asking an app, from its own machine, whether it answers.
import { SECOND } from '../../core/base/clock.ts';
import { messageOf } from '../../core/base/errors.ts';
import type { ProcessTable } from '../../machines/apps/table.ts';

const PATHS = ['/health', '/healthz', '/api/health', '/up', '/'];
/** Databases, brokers, mail and debuggers. Some of them log a request for a page as an attack. */
const NOT_HTTP = new Set([
  22, 25, 587, 1433, 3306, 4369, 5005, 5432, 5672, 5678, 6379, 9092, 9229, 11211, 27017,
]);
const NO_IPV6 = /EADDRNOTAVAIL|ENETUNREACH|cannot assign|unreachable/;
const MOST_PORTS = 4;
const FINDING_MS = 2 * SECOND;
const CHECKING_MS = 10 * SECOND;

export function portsOf(addresses: string[]): number[] {
  return [...new Set(addresses.map((address) => Number(address.split(':').at(-1))))].sort(
    (a, b) => a - b,
  );
}

/** A URL of the app that passes now. Only ports that it listens on itself are tried. */
export async function findProbe(
  table: ProcessTable,
  addresses: string[],
): Promise<string | undefined> {
  const origins = addresses
    .filter((address) => !NOT_HTTP.has(portsOf([address])[0] ?? 0))
    .map((address) => address.replace(/^0\.0\.0\.0/, '127.0.0.1').replace('[::]', '[::1]'))
    .filter((address) => /^(?:127\.|\[::1\])/.test(address));

  for (const origin of [...new Set(origins)].sort().slice(0, MOST_PORTS)) {
    const url = await passingAt(table, origin)
      // A machine without IPv6 has no ::1, and what listens on all its addresses is on IPv4.
      .catch((error) =>
        NO_IPV6.test(messageOf(error))
          ? passingAt(table, origin.replace('[::1]', '127.0.0.1'))
          : undefined,
      )
      .catch(() => undefined);
    if (url) return url;
  }
  return undefined;
}

/** Throws at the first request when what listens there does not speak HTTP. */
async function passingAt(table: ProcessTable, origin: string): Promise<string | undefined> {
  for (const path of PATHS) {
    const url = `http://${origin}${path}`;
    if (passes(url, await table.statusOf(url, FINDING_MS))) return url;
  }
  return undefined;
}

/** A front page may redirect. An app that sends every other path to its login page has no /health. */
function passes(url: string, status: number): boolean {
  return status < (new URL(url).pathname === '/' ? 400 : 300);
}

/** What is wrong with a probe's answer. Undefined when it passes. */
export async function faultOf(table: ProcessTable, probe: string): Promise<string | undefined> {
  try {
    const status = await table.statusOf(probe, CHECKING_MS);
    return passes(probe, status) ? undefined : `HTTP ${status}`;
  } catch (error) {
    return messageOf(error) || 'No answer';
  }
}
