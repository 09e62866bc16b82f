import type { Agents } from '../agent/agents.ts';
import type { AllowedHosts } from '../agent/allowed-hosts.ts';
import type { Models } from '../agent/models.ts';
import type { Clock } from '../base/clock.ts';
import type { Logger } from '../base/logger.ts';
import type { Bridges } from '../bridge/bridges.ts';
import type { LogApprovals } from '../projects/logs/approvals.ts';
import type { LogSources } from '../projects/logs/sources.ts';
import type { Projects } from '../projects/projects.ts';
import type { Database } from '../store/database.ts';
import type { Sessions } from '../store/sessions.ts';
import type { AgentEntry } from '../workspace/schema/config.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Conversations } from './conversations.ts';

/** The running parts of Jeeves. A feature or a tool set picks the few that it needs. */
export interface Services {
  clock: Clock;
  logger: Logger;
  fetch: typeof fetch;
  workspace: Workspace;
  database: Database;
  sessions: Sessions;
  projects: Projects;
  logSources: LogSources;
  logApprovals: LogApprovals;
  bridges: Bridges;
  models: Models;
  agents: Agents;
  allowedHosts: AllowedHosts;
  conversations: Conversations;
  /** What every feature has to add to a project's /status card. */
  statusLines(this: void, project: AgentEntry): Promise<string[]>;
  /** Starts watches, schedules and pruning, as soon as no other process is running them. */
  startBackground(this: void): void;
  /** Ends everything. Unfinished work resumes at the next start. */
  close(this: void): Promise<void>;
}
