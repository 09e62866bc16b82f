import { JeevesError } from './errors.ts';
import { escapeMarkdown } from './markdown.ts';
import { clip } from './text.ts';

/** Any text as one short line of Markdown. */
export function oneLine(text: string, limit = 200): string {
  return escapeMarkdown(clip(text.replace(/\s+/g, ' ').trim(), limit));
}

/** The first lines of a list, and how many were left out. */
export function firstFew(lines: string[], limit = 5): string[] {
  if (lines.length <= limit) return lines;
  const bullet = lines[0]?.startsWith('- ') ? '- ' : '';
  return [...lines.slice(0, limit), `${bullet}and ${lines.length - limit} more`];
}

/** The number that a command's arguments start with, and the rest. `list` shows the numbers. */
export function leadingNumber(args: string, list: string): { id: number; rest: string } {
  const [, id, rest = ''] = /^#?(\d{1,9})[.,:]?(?:\s+(.*))?$/s.exec(args) ?? [];
  if (id) return { id: Number(id), rest };

  const message = `Put its number after the command. See ${list}.`;
  throw new JeevesError('INVALID_INPUT', message, { offers: [list] });
}
