// Everything that a person sends comes in here. When `accept` returns, it is on disk.
import { randomUUID } from 'node:crypto';
import { scopeWithoutJob } from '../agent/tool.ts';
import { codeOf } from '../base/errors.ts';
import { errorMarkdown } from '../base/markdown.ts';
import type { NewInboxItem } from '../store/inbox.ts';
import { findCommand, holdsSecret, parseCommand } from './command-line.ts';
import { COMMAND, invokeCommand } from './command-runner.ts';
import type { Answer, Command } from './command.ts';
import type { QueueContext } from './context.ts';
import type { Incoming } from './incoming.ts';
import { MESSAGE } from './message-job.ts';
import type { Sent } from './message-loader.ts';
import { CHANGES, channelOf } from './names.ts';

export interface Accepted {
  /** The inbox item. Unset when it was answered on the spot, or had been seen before. */
  id?: number;
  /** It held a secret, so the channel should delete it from the chat. */
  sensitive: boolean;
}

const LONGEST_MESSAGE = 200_000;
const LONGEST_QUEUE = 200;

/** Throws when the disk refuses, and has then stored nothing. */
export function accept(context: QueueContext, incoming: Incoming): Accepted {
  const { channels, database, inbox, outbox } = context;
  const { conversation, key } = incoming;
  const name = parseCommand(incoming.text)?.name;
  const command = name ? findCommand(context.commands(), name) : undefined;
  const sensitive = holdsSecret(context.commands(), incoming.text);

  const answerKey = key && `answer:${key}`;
  const answer = (said: Answer): void => channels.post(conversation, said, { key: answerKey });
  if (key && (inbox.has(key) || outbox.has(`answer:${key}`))) return { sensitive };

  const store = (): number | undefined => {
    const item = toItem(context, incoming, name, command);
    const refusal = refusalOf(context, incoming, item, command);
    if (refusal) answer(refusal);
    else if (command && sensitive) runOnTheSpot(context, command, incoming, answer);
    else return inbox.add(item);
    return undefined;
  };
  return { id: database.transaction(store, { flush: true }), sensitive };
}

function toItem(
  context: QueueContext,
  incoming: Incoming,
  name: string | undefined,
  command?: Command,
): NewInboxItem {
  const { conversation, key, sender, quotes, attachments, tap } = incoming;
  // What follows an unknown command is not kept: it may be a secret after a mistyped /secret.
  const text = name && !command ? `/${name}` : incoming.text;
  const { masker } = context.workspace;
  const sent: Sent = {
    text: masker.text(text),
    // What people forward or reply to is often a log.
    quotes: masker.value(quotes, 'output'),
    attachments: attachments?.map((file) => ({ ...file, name: masker.text(file.name) })),
    tap,
  };
  const lane = name ? laneOf(command, incoming) : conversation;

  return {
    key,
    channel: channelOf(conversation),
    conversation,
    lane,
    priority: lane === conversation ? 'normal' : 'quick',
    kind: name ? COMMAND : MESSAGE,
    payload: sent,
    sender,
    holdMs: name ? 0 : incoming.holdMs,
  };
}

function refusalOf(
  context: QueueContext,
  incoming: Incoming,
  { conversation, priority }: NewInboxItem,
  command?: Command,
): string | undefined {
  const { text, quotes = [], attachments = [] } = incoming;
  if (!text.trim() && quotes.length + attachments.length === 0) return 'That message was empty.';

  const length = quotes.reduce((sum, quote) => sum + quote.text.length, text.length);
  if (length > LONGEST_MESSAGE) {
    return 'That is over 200,000 characters, so I have not taken it. Put it in a file, and name that.';
  }

  // The queue holds no secret, and a search for the mask in its place would give a wrong answer.
  const isLookUp = command?.effect === 'read' && !command.sensitive;
  if (isLookUp && context.workspace.masker.text(text) !== text) {
    return 'That holds a secret, so I have not run it. Logs and files are read with their secrets hidden: look for the words around it.';
  }

  // There is always room for what never waits, such as /stop, which is how a full queue is emptied.
  if (command?.waitsInLine === false) return undefined;
  const room = priority === 'quick' ? 2 * LONGEST_QUEUE : LONGEST_QUEUE;
  if (context.inbox.countUnfinished(conversation) < room) return undefined;
  return `${LONGEST_QUEUE} messages are waiting here, so I have not taken this one. Wait, or /stop.`;
}

/** A command that holds a secret never enters the inbox. */
function runOnTheSpot(
  context: QueueContext,
  command: Command,
  incoming: Incoming,
  answer: (said: Answer) => void,
): void {
  const { clock, logger } = context;
  const { conversation, sender, text } = incoming;
  const receivedAt = clock.now();
  const scope = scopeWithoutJob();
  const job = { payload: undefined, conversation, sender, receivedAt, scope, post() {} };

  let result: Promise<Answer> | Answer;
  try {
    result = invokeCommand(context, command, { text }, job);
  } catch (error) {
    if (codeOf(error) === 'STORAGE_FAILED') throw error;
    result = errorMarkdown(error);
  }

  if (!(result instanceof Promise)) return answer(result);
  result
    .catch(errorMarkdown)
    .then(answer)
    .catch((error: unknown) => logger.error('Could not store an answer', { error }));
}

/** Reads share one lane beside the conversation's own, and changes another. The rest get a new one. */
function laneOf(command: Command | undefined, { conversation, tap }: Incoming): string {
  const { effect = 'read', usesModel, waitsInLine }: Partial<Command> = command ?? {};
  if (waitsInLine ?? (usesModel && !tap)) return conversation;
  if (effect === 'read' && !tap) return `${conversation}#reads`;

  const keepsOrder = waitsInLine ?? (!tap || effect === 'once');
  return keepsOrder ? conversation + CHANGES : `${conversation}#${randomUUID()}`;
}
