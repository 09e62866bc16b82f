import { loadReadiness } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { renderPlain, renderStyled } from '../terminal/render.ts';

export async function readiness(
  cli: Cli,
  id: string,
  { json }: { json?: boolean },
): Promise<number> {
  const services = await cli.services();
  const { reportReadiness, describeReadiness } = await loadReadiness();
  const report = services.workspace.masker.value(
    await reportReadiness(services, services.projects.get(id)),
  );

  const render = process.stdout.isTTY ? renderStyled : renderPlain;
  if (json) cli.printJson(report);
  else cli.print(render(describeReadiness(report)));
  return report.blocked ? 1 : 0;
}
