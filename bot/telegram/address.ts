import type { Message } from 'grammy/types';

export const CHANNEL = 'telegram';

/** A chat, or a topic in one, under the names that the Bot API's methods take. */
export interface Address {
  chat_id: number;
  message_thread_id?: number;
}

type Placed = Pick<Message, 'chat' | 'message_thread_id' | 'is_topic_message'>;

/** A plain reply in a group has a thread id too, so only `is_topic_message` shows a topic. */
export function addressOfMessage({ chat, message_thread_id, is_topic_message }: Placed): Address {
  return { chat_id: chat.id, message_thread_id: is_topic_message ? message_thread_id : undefined };
}

export function conversationAt({ chat_id, message_thread_id }: Address): string {
  return `${CHANNEL}-${chat_id}${message_thread_id ? `-topic-${message_thread_id}` : ''}`;
}

export function addressOf(conversation: string): Address {
  const [, chat, topic] = /^telegram-(-?\d+)(?:-topic-(\d+))?$/.exec(conversation) ?? [];
  return { chat_id: Number(chat), message_thread_id: topic ? Number(topic) : undefined };
}

/** A private chat has its person's id, and a group has a negative one. */
export function isGroup({ chat_id }: Address): boolean {
  return chat_id < 0;
}
