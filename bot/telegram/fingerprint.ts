import { hash } from 'node:crypto';
import type { Update } from 'grammy/types';

/**
 * The same for an update that is offered again, and different for any other. No id does that alone:
 * those of updates start again after a quiet week, and those of messages on another server.
 */
export function fingerprintOf(update: Update): string {
  const { update_id, callback_query: tap, stopped_message_generation: stop } = update;
  const message = update.message ?? update.edited_message;
  const ofMessage = [message?.chat?.id, message?.message_id, message?.date, message?.text];
  return digestOf([update_id, ...ofMessage, tap?.id, tap?.data, stop?.draft_id]);
}

export function digestOf(facts: unknown): string {
  return hash('sha256', JSON.stringify(facts), 'base64url').slice(0, 22);
}
