import type { Agents } from '../../core/agent/agents.ts';
import type { Clock } from '../../core/base/clock.ts';
import type { Logger } from '../../core/base/logger.ts';
import type { Conversations } from '../../core/conversation/conversations.ts';
import type { Database } from '../../core/store/database.ts';
import type { Projects } from '../../core/workspace/projects.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { Machines } from '../../machines/machines.ts';

/** `Incidents` is itself one of the services, so it names its own needs. */
export interface IncidentsContext {
  clock: Clock;
  logger: Logger;
  workspace: Workspace;
  database: Database;
  projects: Projects;
  machines: Machines;
  agents: Agents;
  conversations: Conversations;
}
