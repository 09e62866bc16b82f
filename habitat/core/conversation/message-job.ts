import type { Arrival } from '../agent/arrivals.ts';
import { subAgentSession, type AgentSession } from '../agent/session-queue.ts';
import { answerOf } from '../agent/turn.ts';
import { isHeld, type InboxItem } from '../store/inbox.ts';
import type { Answer, CommandContext } from './command.ts';
import type { QueueContext } from './context.ts';
import type { JobContext } from './feature.ts';
import { loadMessage, type Sent } from './message-loader.ts';

export const MESSAGE = 'message';

/** Whose history a conversation adds to: its own, or that of the sub-agent that it is bound to. */
export function sessionFor(work: JobContext | CommandContext): AgentSession {
  const { conversation, boundProject, scope } = work;
  return boundProject ? subAgentSession(boundProject, scope) : { session: conversation };
}

/** Answers free text with a turn. */
export async function runMessage(context: QueueContext, job: JobContext): Promise<Answer> {
  const channel = context.channels.of(job.conversation);
  const toArrival = ({ turnId, payload, sender }: InboxItem): Arrival => ({
    id: turnId,
    load: () => loadMessage(payload as Sent, { sender, job, channel, opensTurn: false }),
  });

  const result = await context.agents.run({
    ...sessionFor(job),
    scope: job.scope,
    message: () =>
      loadMessage(job.payload as Sent, { sender: job.sender, job, channel, opensTurn: true }),
    moreMessages: () => gatherFollowers(context, job).map(toArrival),
  });
  return answerOf(result);
}

/** Joins the messages that wait right behind a turn to it, and returns all that have joined. */
function gatherFollowers(context: QueueContext, job: JobContext): InboxItem[] {
  const { clock, chats, inbox } = context;
  const [host, ...waiting] = inbox.inLane(job.conversation);
  if (host?.turnId !== job.scope.turnId) return [];

  // After an approval, the conversation may have been switched to another agent. And a turn that
  // has seen a crash may yet be set aside, along with all that has joined it.
  const isOpen = host.crashes === 0 && chats.boundProject(job.conversation) === job.boundProject;
  for (const item of isOpen ? waiting : []) {
    if (item.kind !== MESSAGE || item.runs > 0 || item.stopped || isHeld(item, clock.now())) break;
    inbox.join(item.id, host.id);
  }
  return inbox.joinedTo(host.id);
}
