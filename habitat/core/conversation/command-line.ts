// Tells a slash command from other text, the same way for every channel.
import { isSlipFor } from '../base/suggest.ts';
import { INVISIBLE, PUNCTUATION } from '../base/typing.ts';
import type { Command } from './command.ts';

export interface CommandLine {
  /** In lower case, without the slash. */
  name: string;
  /** Whom it is for, in `/status@bot`. */
  bot?: string;
  args: string;
}

/** `/stop` and `/stop.` are commands. `/var/log` and `/index.html` are not. */
const FIRST_WORD = new RegExp(`^/([a-z][\\w-]{0,63})(?:@(\\w+))?[${PUNCTUATION}]*$`, 'i');
const TRIMMED = /[^\s\p{Cf}](?:.*[^\s\p{Cf}])?/su;

/** `/secret:A b`, `/secretA=b` and `/ secret A b` are no commands, and must not go to a model. */
const GARBLED_SECRET = /^[/\\]\s?secret\w{0,128}[\s:=]+\S/i;
const MISTYPED_SECRET: Command = {
  name: 'secret_mistyped',
  description: 'Stands in for a mistyped /secret, so that its message is deleted too',
  effect: 'read',
  sensitive: true,
  run: () =>
    'There is no command like that, so nothing was stored. Did you mean /secret? It takes `NAME value`.',
};

export function parseCommand(text: string): CommandLine | undefined {
  const line = trim(text);
  const [typed = ''] = line.split(/\s/, 1);
  const [, name, bot] = FIRST_WORD.exec(typed.replace(INVISIBLE, '').normalize('NFKC')) ?? [];
  if (name) return { name: name.toLowerCase(), bot, args: trim(line.slice(typed.length)) };
  return GARBLED_SECRET.test(line) ? { name: MISTYPED_SECRET.name, args: '' } : undefined;
}

export function findCommand(commands: Command[], name: string): Command | undefined {
  const wanted = name === 'secrets' ? 'secret' : name;
  const known = commands.find((command) => command.name === wanted);
  if (known) return known;
  return name.includes('secret') || isSlipFor(name.replace(/s$/, ''), 'secret')
    ? MISTYPED_SECRET
    : undefined;
}

/** Whether a text is a command that must be neither stored nor left in a chat. */
export function holdsSecret(commands: Command[], text: string): boolean {
  const command = findCommand(commands, parseCommand(text)?.name ?? '');
  return Boolean(command?.sensitive || command?.holdsSecret?.(text));
}

function trim(text: string): string {
  return TRIMMED.exec(text)?.[0] ?? '';
}
