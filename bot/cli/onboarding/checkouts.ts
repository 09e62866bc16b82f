import { log } from '@clack/prompts';
import {
  adoptDetected,
  describeDetected,
  findCheckouts,
  isFolder,
  messageOf,
  realPathOf,
  registerCheckout,
} from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { askText, askWhich, askYesOrNo, ON_STDERR } from '../questions.ts';

/** Offers to register the git checkouts in a folder that the owner names. */
export async function offerCheckouts(cli: Cli): Promise<void> {
  const typed = await askText(cli, 'A folder with your git checkouts, such as ~/code', (path) =>
    isFolder(cli.path(path)) ? undefined : `${cli.path(path)} is not a folder.`,
  );
  if (!typed) return log.info('Skipped. Add a project later with /clone.', ON_STDERR);

  const { projects } = await cli.services();
  const known = new Set(projects.list().map(({ projectPath }) => realPathOf(projectPath)));
  const found = await findCheckouts(cli.path(typed));
  const fresh = found.filter((path) => !known.has(realPathOf(path)));
  if (fresh.length === 0) return log.info(`There is no new checkout in ${typed}.`, ON_STDERR);

  await register(cli, await askWhich(cli, 'Which of these should Jeeves look after?', fresh));
}

async function register(cli: Cli, paths: string[]): Promise<void> {
  const services = await cli.services();
  const adoptions: (() => void)[] = [];

  for (const path of paths) {
    try {
      const { project, detected } = await registerCheckout(services, path);
      const findings = describeDetected(detected);
      log.success([`Added ${project.id}`, ...findings].join('\n'), ON_STDERR);
      if (findings.length === 0) continue;
      adoptions.push(() => adoptDetected(services.projects, project.id, detected));
    } catch (error) {
      log.warn(`${path}: ${messageOf(error)}`, ON_STDERR);
    }
  }

  if (adoptions.length > 0 && (await askYesOrNo(cli, 'Use what was found in them?'))) {
    for (const adopt of adoptions) adopt();
  }
}
