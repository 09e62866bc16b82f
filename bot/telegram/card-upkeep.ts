// What follows once a card is in the chat: its older messages lose their buttons, and its pin moves
// to the new one. Each step is worked out from the records, so it can be taken again after a crash.
import type { Reply } from '../../habitat/internal.ts';
import type { Address } from './address.ts';
import type { BotContext } from './context.ts';
import { isFinal } from './errors.ts';

export function needsUpkeep({ card, postsAnew, isPinned }: Reply): boolean {
  return card !== undefined && (postsAnew === true || isPinned !== undefined);
}

export async function keepUp(
  { api, records, pace, logger }: BotContext,
  address: Address,
  { card = '', postsAnew, isPinned }: Reply,
  signal: AbortSignal,
): Promise<void> {
  // A message may have been deleted, and in a group only an admin may pin. The card stands anyway.
  const ifPossible = (call: Promise<unknown>): Promise<unknown> => {
    pace.take(address, 'answer');
    return call.catch((error: unknown) => {
      if (!isFinal(error)) throw error;
      logger.info('Could not pin, unpin or retire a card', { error });
    });
  };

  for (const older of postsAnew ? records.olderCopies(card, address) : []) {
    await ifPossible(api.call('editMessageReplyMarkup', older, { signal }));
    records.save(older, { onReply: records.purposeOf(older).onReply });
  }

  const pinned = records.pinned(card, address);
  const wanted = (isPinned ?? pinned) ? records.findCard(card, address) : undefined;
  if (pinned?.message_id === wanted?.message_id) return;

  if (pinned) await ifPossible(api.call('unpinChatMessage', pinned, { signal }));
  if (wanted) {
    const params = { ...wanted, disable_notification: true };
    await ifPossible(api.call('pinChatMessage', params, { signal }));
  }
  records.savePinned(card, address, wanted);
}
