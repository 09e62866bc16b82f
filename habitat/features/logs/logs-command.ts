import { JeevesError } from '../../core/base/errors.ts';
import { codeBlock, escapeMarkdown } from '../../core/base/markdown.ts';
import { plural } from '../../core/base/text.ts';
import { unquoted } from '../../core/base/typing.ts';
import type { Command } from '../../core/conversation/command.ts';
import type { LogContext } from './context.ts';
import type { Visit } from './newest.ts';
import { LONGEST_FILTER, MOST_LINES, tailLogs, type Tail } from './tail.ts';

const DEFAULT_LINES = 20;

export function createLogsCommand(logs: LogContext): Command {
  return {
    name: 'logs',
    usage: 'project [n] [filter]',
    description: "The last lines of a project's logs",
    effect: 'read',

    async run(context) {
      const { project, rest } = context.project();
      const { lines, text } = parseArguments(rest);
      // Nobody reaches for the shift key on a phone, so a filter without capitals ignores case.
      const filter = text ? { text, ignoreCase: text === text.toLowerCase() } : undefined;

      const visit = await tailLogs({ ...logs, project, signal: context.signal }, lines, filter);

      const sections = visit.results.map((tail) => describeTail(tail, text));
      return {
        text: [...sections, ...describeGaps(visit)].join('\n\n'),
        buttons: [[{ label: 'Errors', command: `/errors ${project.id}` }]],
      };
    },
  };
}

function parseArguments(args: string): { lines: number; text: string } {
  const [, count, rest = args] = /^(-?\d+)(?:\s+|$)(.*)$/s.exec(args) ?? [];
  const lines = count ? Number(count) : DEFAULT_LINES;
  // Single quotes are part of what is looked for, as in KeyError: 'id'.
  const text = /^['‘]/.test(rest) ? rest : (unquoted(rest) ?? rest);

  if (lines < 1 || lines > MOST_LINES) {
    throw new JeevesError(
      'INVALID_INPUT',
      `Ask for 1 to ${plural(MOST_LINES, 'line')}. To look for a number, put it in quotes: "${count}".`,
    );
  }
  if (text.length > LONGEST_FILTER) {
    throw new JeevesError('INVALID_INPUT', `Keep the filter to ${LONGEST_FILTER} characters.`);
  }
  return { lines, text };
}

function describeTail({ file, lines, note }: Tail, filter: string): string {
  const title = `**${escapeMarkdown(file)}**`;
  const empty = filter ? `has no line with “${escapeMarkdown(filter)}”.` : 'is empty.';
  const body =
    lines.length > 0 ? `${title}\n${codeBlock(lines.join('\n'), 'log')}` : `${title} ${empty}`;
  return note ? `${body}\n${note}` : body;
}

/** The logs that could not be read, and the patterns that found none. */
export function describeGaps({ unread, notes }: Omit<Visit<unknown>, 'results'>): string[] {
  return [...unread.map(({ message }) => message), ...notes].map(escapeMarkdown);
}
