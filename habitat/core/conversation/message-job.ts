import type { Arrival } from '../agent/arrivals.ts';
import { subAgentSession, type AgentSession } from '../agent/session-queue.ts';
import { answerOf } from '../agent/turn.ts';
import { isHeld, type InboxItem } from '../store/inbox.ts';
import type { Chats } from './chats.ts';
import type { Answer, CommandContext } from './command.ts';
import type { QueueContext } from './context.ts';
import type { JobContext } from './feature.ts';
import { loadMessage, type Sent } from './message-loader.ts';
import { CHANGES } from './names.ts';

export const MESSAGE = 'message';

/** Whose history a conversation adds to: its own, or that of the sub-agent that it is bound to. */
export function sessionFor(work: JobContext | CommandContext): AgentSession {
  const { conversation, boundProject, scope } = work;
  return boundProject ? subAgentSession(boundProject, scope) : { session: conversation };
}

/** The project that an item is for. Until that is settled, it follows its conversation. */
export function projectOf(item: InboxItem, chats: Chats): string | undefined {
  const isSettled = item.runs > 0 || item.project !== null;
  return isSettled ? item.project || undefined : chats.boundProject(item.conversation);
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

  const mayJoin = (item: InboxItem): boolean =>
    item.kind === MESSAGE &&
    item.runs + item.crashes === 0 &&
    !item.stopped &&
    !isHeld(item, clock.now()) &&
    projectOf(item, chats) === job.boundProject &&
    !inbox.inLane(job.conversation + CHANGES).some(({ id }) => id < item.id);

  // A turn that has seen a crash may yet be set aside, so it takes in nothing more.
  for (const item of host.crashes === 0 ? waiting : []) {
    if (!mayJoin(item)) break;
    inbox.join(item.id, host.id);
  }
  return inbox.joinedTo(host.id);
}
