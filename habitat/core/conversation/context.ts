import type { Agents } from '../agent/agents.ts';
import type { AgentContext } from '../agent/context.ts';
import type { StandingApprovals } from '../agent/standing-approvals.ts';
import type { Database } from '../store/database.ts';
import type { Inbox } from '../store/inbox.ts';
import type { Outbox } from '../store/outbox.ts';
import type { Channels } from './channels.ts';
import type { Chats } from './chats.ts';
import type { Command } from './command.ts';
import type { Feature, JobHandler } from './feature.ts';

/** What conversations are held with. */
export interface ConversationsContext extends Omit<AgentContext, 'stimulusOf' | 'fateOf'> {
  database: Database;
  agents: Agents;
  standingApprovals: StandingApprovals;
  features(): Feature[];
}

/** What the parts between the inbox and the outbox share. */
export interface QueueContext extends ConversationsContext {
  inbox: Inbox;
  outbox: Outbox;
  chats: Chats;
  channels: Channels;
  commands(): Command[];
  handlerFor(kind: string): JobHandler | undefined;
  /** Has the dispatcher look for work. */
  wake(): void;
}
