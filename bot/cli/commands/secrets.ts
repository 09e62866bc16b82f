import {
  JeevesError,
  SHORTEST_MASKED_SECRET,
  unquoted,
  type TypedSecret,
} from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { readStdin } from '../stdin.ts';

export async function set(cli: Cli, first: string, second: string | undefined): Promise<void> {
  const { workspace } = cli;
  const { name, value } = await readSecret(cli, first, second);
  workspace.secrets.set(name, value);
  cli.print(`Saved ${name}.`);

  if (workspace.env(name) !== value) {
    cli.say(`${name} is also set in the environment or in .env, and that value wins.`);
  }
  if (value.length < SHORTEST_MASKED_SECRET) {
    cli.say(`A value of under ${SHORTEST_MASKED_SECRET} characters is not masked in output.`);
  }
}

export function list(cli: Cli): void {
  const names = cli.workspace.secrets.names();
  for (const name of names) cli.print(name);
  if (names.length === 0) cli.say(`No secrets yet. Add one: ${cli.command('secrets set NAME')}`);
}

export function remove(cli: Cli, name: string): void {
  if (!cli.workspace.secrets.remove(name)) {
    const message = `There is no such secret. "${cli.command('secrets list')}" shows the names.`;
    throw new JeevesError('SECRET_NOT_FOUND', message);
  }
  cli.print(`Removed ${name}.`);
}

/** `NAME value`, `NAME=value` and `export NAME=value`. A piped value is taken exactly as it comes. */
async function readSecret(cli: Cli, first: string, second?: string): Promise<TypedSecret> {
  if (first === 'export' && second !== undefined) return readSecret(cli, second);

  const [, assigned, typed = second] = (second === undefined && /^(\w+)=(.*)$/s.exec(first)) || [];
  const name = assigned ?? first;
  // The shell has dealt with straight quotes, and knows no curly ones.
  if (typed !== undefined)
    return { name, value: (!/^["']/.test(typed) && unquoted(typed)) || typed };
  if (!cli.interactive) return { name, value: (await readStdin(cli.signal)).replace(/\n$/, '') };

  const { askHidden } = await import('../questions.ts');
  return { name, value: await askHidden(cli, 'The value') };
}
