import type { Clock } from '../base/clock.ts';
import type { Logger } from '../base/logger.ts';
import type { Approvals } from '../store/approvals.ts';
import type { CallJournal } from '../store/calls.ts';
import type { Fate } from '../store/inbox.ts';
import type { Sessions } from '../store/sessions.ts';
import type { Project } from '../workspace/config.ts';
import type { Projects } from '../workspace/projects.ts';
import type { Stimulus } from '../workspace/stimulus.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Contribution } from './contribution.ts';
import type { Models } from './models.ts';

/** What turns are run with. */
export interface AgentContext {
  clock: Clock;
  logger: Logger;
  workspace: Workspace;
  projects: Projects;
  sessions: Sessions;
  journal: CallJournal;
  approvals: Approvals;
  models: Models;
  features(): Contribution[];
  /** What a project's sub-agent is told about it. */
  stimulusOf(project: Project): Promise<Stimulus>;
  /** What became of the job that a turn belongs to. Undefined while it may still run. */
  fateOf(turnId: string): Fate | undefined;
}
