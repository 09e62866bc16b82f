import { JeevesError } from './errors.ts';

export { firstFew, oneLine } from './markdown.ts';

/** The number that a command's arguments start with, and the rest. `list` shows the numbers. */
export function leadingNumber(args: string, list: string): { id: number; rest: string } {
  const [, id, rest = ''] = /^#?(\d{1,9})[.,:]?(?:\s+(.*))?$/s.exec(args) ?? [];
  if (id) return { id: Number(id), rest };

  const message = `Put its number after the command. See ${list}.`;
  throw new JeevesError('INVALID_INPUT', message, { offers: [list] });
}
