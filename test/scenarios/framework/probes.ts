// Tools whose side effects a scenario can count. They go through the same gate as any other.
import * as z from 'zod';
import { defineTool } from '../../../habitat/core/agent/tool.ts';
import { sleep, type Clock } from '../../../habitat/core/base/clock.ts';
import type { Feature } from '../../../habitat/core/conversation/feature.ts';

export interface ProbeContext {
  clock: Clock;
  /** The `mark` of each side effect that has taken place. */
  effects: string[];
  kill: () => void;
}

export const SECRET = 'hunter2-correct-horse-battery';

export function probeFeature({ clock, effects, kill }: ProbeContext): Feature {
  const input = z.object({ mark: z.string(), ms: z.number().default(0) });
  const effect = {
    description: 'Has a side effect, and then takes `ms` to finish.',
    input,
    audience: 'both',
    repeatable: false,
    async run({ mark, ms }: z.infer<typeof input>, { signal }: { signal: AbortSignal }) {
      effects.push(mark);
      if (ms > 0) await sleep(clock, ms, signal);
      return { done: mark };
    },
  } as const;

  const tools = [
    defineTool({ ...effect, name: 'bump' }),
    defineTool({ ...effect, name: 'deploy', gate: ({ mark }) => ({ summary: `Deploy ${mark}` }) }),
    ...[true, false].map((repeatable) =>
      defineTool({
        name: repeatable ? 'crash_again' : 'crash',
        description: 'Kills the process.',
        input: z.object({}),
        repeatable,
        run() {
          effects.push('crash');
          kill();
          return {};
        },
      }),
    ),
    defineTool({
      name: 'recite',
      description: 'Returns a secret, and as many lines as it is asked for.',
      input: z.object({ mark: z.string().optional(), lines: z.number().default(0) }),
      audience: 'both',
      repeatable: true,
      run: ({ lines }) => ({
        password: SECRET,
        text: Array.from({ length: lines }, (_, n) => `line ${n} `.padEnd(59, '.')).join('\n'),
      }),
    }),
  ];
  return { tools: () => tools };
}
