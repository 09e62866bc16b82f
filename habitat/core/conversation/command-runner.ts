import { JeevesError } from '../base/errors.ts';
import { nearestName } from '../base/suggest.ts';
import { findCommand, parseCommand } from './command-line.ts';
import { placeArguments } from './command-usage.ts';
import type { Answer, Command } from './command.ts';
import type { QueueContext } from './context.ts';
import type { JobContext } from './feature.ts';
import { loadMessage, type Sent } from './message-loader.ts';
import { chooseProject } from './project-choice.ts';

export const COMMAND = 'command';

/** Runs a slash command from the inbox, typed or tapped. */
export async function runCommand(context: QueueContext, job: JobContext): Promise<Answer> {
  const { journal } = context;
  const sent = job.payload as Sent;
  const command = requireCommand(context, sent.text);

  if (command.effect === 'once') {
    if (journal.find(job.scope.turnId)) {
      return (
        `Jeeves was restarted during /${command.name}, so I cannot tell whether it took effect. ` +
        'I have not run it again. Check, and repeat it if need be.'
      );
    }
    journal.start(job.scope.turnId, { flush: true });
  }

  return invokeCommand(context, command, sent, job);
}

export function requireCommand(context: QueueContext, text: string): Command {
  const name = parseCommand(text)?.name ?? '';
  const command = findCommand(context.commands(), name);
  if (command) return command;

  const listed = context.commands().flatMap((known) => (known.hidden ? [] : known.name));
  const nearest = nearestName(name, listed);
  const remedy = nearest ? `Did you mean /${nearest}?` : '/help lists them.';
  throw new JeevesError('UNKNOWN_COMMAND', `There is no command ${name}. ${remedy}`, {
    offers: [`/${nearest}`],
  });
}

export function invokeCommand(
  context: QueueContext,
  command: Command,
  sent: Sent,
  job: JobContext,
): Promise<Answer> | Answer {
  if (command.ownerOnly && !job.sender.isOwner) {
    throw new JeevesError('PERMISSION_DENIED', 'Only the owner can do that.');
  }

  const { name, usage, effect } = command;
  const { projects, inbox, channels } = context;
  const { conversation, sender, boundProject, receivedAt, scope } = job;
  const typed = parseCommand(sent.text)?.args ?? '';
  // A button's words are Jeeves's own, and may be more than the usage shows.
  const args = sent.tap ? typed : placeArguments(projects, command, typed);
  const channel = channels.of(conversation);
  let posts = 0;

  return command.run({
    args,
    conversation,
    sender,
    boundProject,
    tappedCard: sent.tap?.card,
    receivedAt,
    signal: scope.signal,
    scope,
    project(ownWords) {
      const choice = chooseProject(projects, { name, usage, args, boundProject, ownWords });
      // Should that project be gone when this runs again, the bound one must not stand in for it.
      if (effect !== 'read' && boundProject && boundProject !== choice.project.id) {
        inbox.setProject(scope.turnId, choice.project.id);
      }
      return choice;
    },
    messageOf: (text) => loadMessage({ ...sent, text }, { sender, job, channel, opensTurn: true }),
    post: (reply) => job.post(reply, `said-${posts++}`),
    progress: (text) => scope.job?.showActivity(text),
  });
}
