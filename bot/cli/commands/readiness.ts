import { describeReadiness } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { renderPlain, renderStyled } from '../terminal/render.ts';

/** Apart from 1, so that a script can wait and ask again. The parser of arguments has 2. */
const NO_VERDICT = 3;

export async function readiness(
  cli: Cli,
  id: string,
  { json }: { json?: boolean },
): Promise<number> {
  const services = await cli.services();
  const report = await services.readiness(services.projects.get(id));

  const render = process.stdout.isTTY ? renderStyled : renderPlain;
  if (json) cli.printJson(report);
  else cli.print(render(describeReadiness(report)));
  if (report.blocked) return 1;
  return report.ready ? 0 : NO_VERDICT;
}
