// Works out what a move of the checkout would do, and refuses one that must not be made.
import { JeevesError } from '../../core/base/errors.ts';
import { clip } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { shortCommit, type Head } from '../../git/checkout.ts';
import { summaryLines } from '../ci/index.ts';
import type { DeployContext } from './context.ts';
import type { Deploy, Plan } from './deploy.ts';
import type { LiveCheckout } from './live-checkout.ts';
import { soakOf } from './settings.ts';

const MIGRATION =
  /(?:^|\/)(?:(?:db[_-]?)?migrations?|migrate|alembic\/versions|db\/changelog|drizzle)\/|(?:^|\/)V[\d._]+__[^/]*\.sql$|\.(?:up|down)\.sql$|(?:^|\/)schema\.(?:prisma|rb|sql)$/i;
/** A page about migrating changes no database. */
const NO_MIGRATION = /\.(?:mdx?|rst|txt|html)$/i;
const MOST_PATHS = 5;

export function isMigration(path: string): boolean {
  return MIGRATION.test(path) && !NO_MIGRATION.test(path);
}

/** Going back, the commits listed are those that go. */
export async function planMove(
  context: DeployContext,
  project: Project,
  checkout: LiveCheckout,
  { commit: from, branch }: Head,
  to: string,
): Promise<Plan> {
  const coming = await checkout.commitsBetween(from, to);
  const { count, commits } = coming.count > 0 ? coming : await checkout.commitsBetween(to, from);
  // Masked first, since half of a secret is not known for one.
  const short = (text: string): string => clip(context.workspace.masker.text(text), 120);
  return {
    from,
    to,
    branch,
    place: placeOf(context, project),
    subject: short(await checkout.subjectOf(to)),
    formerSubject: short(await checkout.subjectOf(from)),
    count,
    commits: commits.map(short),
    migrations: (await checkout.pathsBetween(from, to))
      .filter(isMigration)
      .slice(0, MOST_PATHS)
      .map(short),
    uncommitted: [],
    cautions: [],
    soakMs: soakOf(project),
    at: context.clock.now(),
  };
}

export function placeOf({ machines }: DeployContext, project: Project): string {
  return machines.of(project).qualify(project.projectPath);
}

/** Throws when uncommitted work is in the way. Returns the changed files that are not. */
export async function checkWorkingTree(
  checkout: LiveCheckout,
  { from, to }: Plan,
): Promise<string[]> {
  const { changed, inTheWay } = await checkout.uncommitted(await checkout.pathsBetween(from, to));
  if (inTheWay.length === 0) return changed.slice(0, MOST_PATHS);

  const names = inTheWay.slice(0, MOST_PATHS).map((path) => clip(path, 100));
  if (inTheWay.length > names.length) names.push(`${inTheWay.length - names.length} more`);
  const message = `Uncommitted work in the live checkout is in the way: ${names.join(', ')}. Commit, stash or move it, and try again.`;
  throw new JeevesError('WORK_IN_THE_WAY', message);
}

/** Throws when CI blocks the commit, or the fix that it was carried from. Returns what else CI says. */
export async function checkCi(
  { checks }: DeployContext,
  project: Project,
  { fix }: Deploy,
  to: string,
  signal: AbortSignal,
): Promise<string[]> {
  // CI has seen a fix only if it was pushed, and then under its own commit.
  const commit = fix?.commit ?? to;
  const summary = await checks.summaryOf(project, fix ? { taskId: fix.id } : { commit }, signal);
  if (summary?.state !== 'blocked') return summaryLines('CI', summary);

  const names = summary.checks.slice(0, MOST_PATHS).map(({ checkName }) => clip(checkName, 80));
  const message = `CI blocks ${shortCommit(commit)}: ${names.join(', ')}. It can go live once that passes.`;
  throw new JeevesError('CI_BLOCKS', message);
}
