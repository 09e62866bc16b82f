import { JeevesError, SHORTEST_MASKED_SECRET } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { readStdin } from '../stdin.ts';

export async function set(cli: Cli, name: string, given: string | undefined): Promise<void> {
  const { workspace } = cli;
  const value = given ?? (await readValue(cli));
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

async function readValue(cli: Cli): Promise<string> {
  if (!cli.interactive) return (await readStdin(cli.signal)).replace(/\n$/, '');

  const { askHidden } = await import('../questions.ts');
  return askHidden(cli, 'The value');
}
