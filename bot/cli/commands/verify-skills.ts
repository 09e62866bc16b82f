import { plural } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { columns } from '../terminal/columns.ts';

export async function verifySkills(cli: Cli): Promise<number> {
  const services = await cli.services();
  const { skills, tools, problems } = await services.inspectExtensions();

  const rows = [
    ...skills.map(({ name, source }) => ['ok', 'skill', name, source]),
    ...tools.map(({ name, source }) => ['ok', 'tool', name, source]),
    ...problems.map(({ kind, name, message, isLoaded }) => [
      isLoaded ? 'warn' : 'FAIL',
      kind,
      name,
      message,
    ]),
  ];
  for (const line of columns(rows)) cli.print(services.workspace.masker.text(line));

  const loaded = `${plural(skills.length, 'skill')} and ${plural(tools.length, 'added tool')} loaded`;
  cli.print(`${loaded}, ${plural(problems.length, 'problem')}.`);
  return problems.some(({ isLoaded }) => !isLoaded) ? 1 : 0;
}
