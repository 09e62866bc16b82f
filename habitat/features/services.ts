import type { Agents } from '../core/agent/agents.ts';
import type { Models } from '../core/agent/models.ts';
import type { StandingApprovals } from '../core/agent/standing-approvals.ts';
import type { Clock } from '../core/base/clock.ts';
import type { Logger } from '../core/base/logger.ts';
import type { Conversations } from '../core/conversation/conversations.ts';
import type { Database } from '../core/store/database.ts';
import type { Sessions } from '../core/store/sessions.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Projects } from '../core/workspace/projects.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import type { Machines } from '../machines/machines.ts';
import type { Bridges } from '../sandbox/bridges.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';

/** All that lies below the features. A feature or a tool set picks the few parts that it needs. */
export interface Services {
  clock: Clock;
  logger: Logger;
  fetch: typeof fetch;
  workspace: Workspace;
  database: Database;
  sessions: Sessions;
  projects: Projects;
  machines: Machines;
  sandboxes: Sandboxes;
  bridges: Bridges;
  models: Models;
  agents: Agents;
  standingApprovals: StandingApprovals;
  conversations: Conversations;
  /** What every feature has to add to a project's /status card. */
  statusLines(this: void, project: Project): Promise<string[]>;
  /** Starts watches, schedules and pruning, as soon as no other process is running them. */
  startBackground(this: void): void;
  /** Ends everything. Unfinished work resumes at the next start. */
  close(this: void): Promise<void>;
}
