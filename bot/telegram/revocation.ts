// The rule kept here: nothing goes to a chat that someone who has lost access is known to read,
// until a person with access addresses Jeeves there again.
import { escapeMarkdown, plural, type OutboxItem, type Reply } from '../../habitat/internal.ts';
import { isRefusalOfStranger } from './access.ts';
import { addressOf, CHANNEL, conversationAt, isGroup } from './address.ts';
import type { BotContext } from './context.ts';

/** Whether someone without access reads the chat, as when their id was taken out of the variable. */
export function hasStranger({ access, conversations }: BotContext, conversation: string): boolean {
  const address = addressOf(conversation);
  const readers = isGroup(address)
    ? conversations.chats.speakersIn(conversation)
    : [address.chat_id];
  return readers.some((id) => access.roleOf(Number(id)) === 'stranger');
}

/**
 * A person's private chat, and the groups that they may be in: those where they have addressed
 * Jeeves, and those where nobody has since Jeeves began to keep track.
 */
export function chatsOf({ conversations, records, sessions }: BotContext, id: number): string[] {
  const { chats } = conversations;
  const served = [...records.chats(), ...sessions.list().flatMap(({ chatId }) => chatId ?? [])];
  const untracked = served
    .filter((chat_id) => isGroup({ chat_id }))
    .map((chat_id) => chats.resolve(conversationAt({ chat_id })))
    .filter((chat) => chats.speakersIn(chat).length === 0 && !chats.closureOf(chat));
  const theirs = chats.known().filter((chat) => chats.speakersIn(chat).includes(String(id)));
  return [...new Set([conversationAt({ chat_id: id }), ...theirs, ...untracked])];
}

/**
 * Closes chats, and returns the report for the owner, which starts with `opening`. Call it in the
 * transaction that posts that. `by` is the inbox item that asked for it.
 */
export function closeChats(
  context: BotContext,
  chats: string[],
  { opening, by }: { opening: string; by?: number },
): Reply {
  const { access, conversations } = context;
  const closing = chats.map(addressOf);
  const isClosing = (conversation: string): boolean =>
    closing.some(({ chat_id }) => chat_id === addressOf(conversation).chat_id);
  const moved = conversations.alertsAway().filter(({ conversation }) => isClosing(conversation));

  let stopped = 0;
  for (const chat of chats) {
    const speakers = conversations.chats
      .speakersIn(chat)
      .filter((id) => access.roleOf(Number(id)) !== 'stranger');
    stopped += conversations.closeChat(chat, speakers, by);
  }
  for (const conversation of conversations.outbox.conversationsWaiting(CHANNEL)) {
    if (isClosing(conversation)) withholdWaiting(context, conversation);
  }

  const groups = closing.filter(isGroup).map(({ chat_id }) => `group ${chat_id}`);
  const away = conversations.alertsAway();
  const lines = [
    opening,
    groups.length > 0 &&
      `I have stopped writing to ${groups.join(', ')}, where they may be. Take them out of a ` +
        'group before you use me there again.',
    ...moved.map(({ projectId }) => `The alerts of ${nameOf(projectId)} come to you again.`),
    stopped > 0 && `I cancelled ${plural(stopped, 'request')} that had not finished.`,
    'Any schedules of their chats are paused: /schedules',
    ...away.map(
      ({ projectId, conversation }) =>
        `The alerts of ${nameOf(projectId)} still go to chat ${addressOf(conversation).chat_id}, where I have not seen them.`,
    ),
  ];
  return {
    text: lines.filter(Boolean).join('\n\n'),
    buttons: away.map(({ projectId }) => [
      { label: `Bring ${projectId} here`, command: `/alerts ${projectId}` },
    ]),
  };
}

/** Whether a reply is for a closed chat, and none of the two things that are still said there. */
export function isWithheld({ conversations }: BotContext, item: OutboxItem): boolean {
  const closure = conversations.chats.closureOf(item.conversation);
  if (!closure || isRefusalOfStranger(item.reply)) return false;
  return closure.by === undefined || closure.by !== item.inboxId;
}

/** What asks for attention, as an alert or a fix's card does, goes to the owner instead. The rest is dropped. */
export function withhold({ conversations, database }: BotContext, { id, reply }: OutboxItem): void {
  const home = conversations.home();
  database.transaction(() => {
    conversations.outbox.markFailed(id, 'someone there has no access');
    if (home && (reply.card || reply.buttons?.length)) conversations.post(home, reply);
  });
}

/** This is done at once, since the delivery may wait out a flood limit until the chat reopens. */
function withholdWaiting(context: BotContext, conversation: string): void {
  for (const item of context.conversations.outbox.waiting(conversation)) {
    if (isWithheld(context, item)) withhold(context, item);
  }
}

function nameOf(projectId: string): string {
  return `**${escapeMarkdown(projectId)}**`;
}
