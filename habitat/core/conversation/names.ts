// What a conversation's name says: `telegram-<chat>`, `telegram-<chat>-topic-<thread>` or `cli-<name>`.
import { originOf } from '../store/session-meta.ts';

export const TELEGRAM = 'telegram';

/** All Telegram chats share one channel. Each terminal conversation is a channel of its own. */
export function channelOf(conversation: string): string {
  return conversation.startsWith(`${TELEGRAM}-`) ? TELEGRAM : conversation;
}

/** Ends the name of the lane in which a conversation's commands change things with no model. */
export const CHANGES = '#changes';

/** The chat that holds a topic, or the conversation itself. */
export function chatOf(conversation: string): string {
  return conversation.replace(/(?<=^telegram--?\d+)-topic-\d+$/, '');
}

/** A conversation in words, such as "topic 5 of group -100123". */
export function describeChat(conversation: string): string {
  const { chatId } = originOf(conversation);
  if (chatId === undefined) return 'the terminal';

  const [, topic] = /-topic-(\d+)$/.exec(conversation) ?? [];
  const chat = chatId < 0 ? `group ${chatId}` : `the chat with user ${chatId}`;
  return topic ? `topic ${topic} of ${chat}` : chat;
}
