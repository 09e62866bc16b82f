// The commits that may have brought an incident on.
import { DAY, SECOND } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { gitAt } from '../../git/run.ts';
import type { IncidentsContext } from './context.ts';
import type { Commit, Incident } from './incident.ts';

const MOST_COMMITS = 3;
/** Long enough for Friday's commit to be a suspect on Monday. */
const SUSPECT_WITHIN_MS = 3 * DAY;
/** An alert does not wait long for git. */
const GIT_TIMEOUT_MS = 3 * SECOND;

/** The commits before it that are recent enough to be suspects, newest first. */
export function suspectsOf({ details: { commits = [] }, startedAt }: Incident): Commit[] {
  return commits.filter(({ at }) => at <= startedAt && startedAt - at <= SUSPECT_WITHIN_MS);
}

export async function commitsBefore(
  { clock, machines, projects, workspace }: IncidentsContext,
  { subject: { project = '' }, startedAt }: Incident,
  stopped: AbortSignal,
): Promise<Commit[]> {
  const before = `--before=${new Date(startedAt).toISOString()}`;
  try {
    const log = await withDeadline(
      { clock, ms: GIT_TIMEOUT_MS, signal: stopped },
      async (signal) => {
        const git = gitAt({ checkout: await machines.filesOf(projects.get(project)), signal });
        return git(['log', `-${MOST_COMMITS}`, before, '--format=%h %ct %s']);
      },
    );
    return [...workspace.masker.text(log).matchAll(/^(\w+) (\d+) (.{0,200})/gm)].map(
      ([, id = '', seconds, subject = '']) => ({ id, subject, at: Number(seconds) * SECOND }),
    );
  } catch {
    // Not every project is a repository, and the alert matters more.
    return [];
  }
}
