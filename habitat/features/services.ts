import type { Agents } from '../core/agent/agents.ts';
import type { Models } from '../core/agent/models.ts';
import type { StandingApprovals } from '../core/agent/standing-approvals.ts';
import type { Clock } from '../core/base/clock.ts';
import type { Logger } from '../core/base/logger.ts';
import type { Bridges } from '../sandbox/bridges.ts';
import type { Sandboxes } from '../sandbox/sandboxes.ts';
import type { ReadinessReport } from './ci/readiness.ts';
import type { ExtensionReport } from './extensions/inventory.ts';
import type { Incidents } from './incidents/index.ts';
import type { Projects } from '../core/workspace/projects.ts';
import type { Database } from '../core/store/database.ts';
import type { Sessions } from '../core/store/sessions.ts';
import type { Project } from '../core/workspace/config.ts';
import type { Workspace } from '../core/workspace/workspace.ts';
import type { Conversations } from '../core/conversation/conversations.ts';
import type { Machines } from '../machines/machines.ts';

/** The running parts of Jeeves. A feature or a tool set picks the few that it needs. */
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
  incidents: Incidents;
  /** What every feature has to add to a project's /status card. */
  statusLines(this: void, project: Project): Promise<string[]>;
  /** Loads every skill and added tool, asks every MCP server, and says what failed. */
  inspectExtensions(this: void): Promise<ExtensionReport>;
  /** What CI says of a project's current commit. */
  readiness(this: void, project: Project): Promise<ReadinessReport>;
  /** Starts watches, schedules and pruning, as soon as no other process is running them. */
  startBackground(this: void): void;
  /** Ends everything. Unfinished work resumes at the next start. */
  close(this: void): Promise<void>;
}
