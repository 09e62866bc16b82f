import { isOnboarded, prepareWorkDir } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';

export async function onboard(cli: Cli, { yes }: { yes?: boolean }): Promise<void> {
  if (cli.interactive && !yes) {
    await interview(cli);
    return cli.say(`Start Jeeves with "${cli.command('')}".`);
  }

  const { workspace } = cli;
  for (const path of prepareWorkDir(workspace)) cli.print(`Wrote ${path}`);
  workspace.config.current();
  cli.print(`${workspace.workDir} is ready.`);
}

/** Guides a person at a terminal through their first launch, or another with --onboard. */
export async function interviewIfNew(cli: Cli): Promise<void> {
  const { flags, workspace } = cli;
  const isWanted = flags.onboard || (!flags.skipOnboard && !isOnboarded(workspace));
  if (cli.interactive && isWanted) await interview(cli);
}

/** Most launches ask nothing, so the library that draws the questions loads only here. */
export async function interview(cli: Cli): Promise<void> {
  await (await import('../onboarding/interview.ts')).interview(cli);
}
