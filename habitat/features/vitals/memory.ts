// Memory that stays short. A build that takes all of it for a minute is no incident.
import { MINUTE } from '../../core/base/clock.ts';
import { escapeMarkdown } from '../../core/base/markdown.ts';
import { formatBytes } from '../../core/base/text.ts';
import type { Machine } from '../../machines/machine.ts';
import type { Memory } from '../../machines/vitals.ts';
import type { Source } from '../incidents/index.ts';

export const LASTING_MS = 5 * MINUTE;

/** In percent. Swapping frees memory while it slows everything down, so waiting counts too. */
const SHORT = { available: 5, stalled: 20 };
const STILL_SHORT = { available: 10, stalled: 5 };
const LARGEST_NAMED = 3;

export const memorySource: Source = {
  name: 'memory',
  describe: ({ sample }) => ({
    body: sample.split('\n').map(escapeMarkdown),
    recovery: 'there is memory to spare again',
  }),
};

export function isShort({ total, available, stalled }: Memory, wasShort: boolean): boolean {
  const limit = wasShort ? STILL_SHORT : SHORT;
  return (100 * available) / total < limit.available || stalled >= limit.stalled;
}

export function describeMemory({ total, available, stalled }: Memory): string {
  const waits = `, and processes waited for memory ${Math.round(stalled)}% of the last minute`;
  return `${formatBytes(available)} of ${formatBytes(total)} available${stalled >= 1 ? waits : ''}`;
}

/** Only a program's name is given, since its arguments may hold a secret. */
export async function largestProcesses({ processes }: Machine): Promise<string[]> {
  const all = (await processes.list({ detailed: false })).processes;
  return all
    .toSorted((a, b) => b.memoryBytes - a.memoryBytes)
    .slice(0, LARGEST_NAMED)
    .map(({ args, pid, memoryBytes }) => {
      const name = args[0]?.split(' ')[0]?.split('/').at(-1);
      return `${name} (pid ${pid}) ${formatBytes(memoryBytes)}`;
    });
}
