import type { Project } from '../../core/workspace/config.ts';
import { Remote } from '../../git/remote.ts';
import type { GitHub } from '../github/index.ts';
import type { Incidents } from '../incidents/index.ts';
import type { Services } from '../services.ts';
import type { TaskCommits } from './commits.ts';
import type { Transitions } from './transitions.ts';

/** What the files of this feature work with. */
export interface FixContext extends Pick<
  Services,
  | 'agents'
  | 'clock'
  | 'conversations'
  | 'database'
  | 'logger'
  | 'machines'
  | 'projects'
  | 'sandboxes'
  | 'workspace'
> {
  github: GitHub;
  incidents: Incidents;
  transitions: Transitions;
}

/** The remote that the project's fixes are pushed to. */
export function remoteOf(
  { machines, workspace }: FixContext,
  project: Project,
  repository: TaskCommits,
  signal: AbortSignal,
): Remote {
  const checkout = machines.of(project).localPathOf(project.projectPath);
  return new Remote(project, { repository, checkout, env: workspace.childEnv(), signal });
}
