import { prepareWorkDir } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';

export async function onboard(cli: Cli, { yes }: { yes?: boolean }): Promise<void> {
  if (cli.interactive && !yes) {
    await cli.interview();
    return cli.say(`Start Jeeves with "${cli.command('')}".`);
  }

  const { workspace } = cli;
  for (const path of prepareWorkDir(workspace)) cli.print(`Wrote ${path}`);
  workspace.config.current();
  cli.print(`${workspace.workDir} is ready.`);
}
