import * as z from 'zod';
import { defineTool, type ToolSet } from '../../core/agent/tool.ts';
import type { Clock } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';

export const timeToolSet: ToolSet<{ clock: Clock; workspace: Workspace }> = {
  name: 'time',
  description: 'Tell the date and time',

  createTools: ({ clock, workspace }) => [
    defineTool({
      name: 'current_time',
      description: "The date and time now, in the owner's zone unless another is given.",
      input: z.object({ timezone: z.string().optional() }),
      audience: 'both',
      repeatable: true,
      run: ({ timezone }) => describeTime(new Date(clock.now()), timezone || workspace.timeZone()),
    }),
  ],
};

function describeTime(now: Date, timeZone: string): object {
  const format = (locale: string, options: Intl.DateTimeFormatOptions): string => {
    try {
      return new Intl.DateTimeFormat(locale, { ...options, timeZone }).format(now);
    } catch (cause) {
      const message = `"${timeZone}" is not a time zone. Use a name such as Europe/London.`;
      throw new JeevesError('INVALID_INPUT', message, { cause });
    }
  };

  return {
    iso: now.toISOString(),
    locale: format('en-GB', { dateStyle: 'full', timeStyle: 'long' }),
    // Swedish writes dates as ISO does.
    date: format('sv-SE', { dateStyle: 'short' }),
    timezone: timeZone,
  };
}
