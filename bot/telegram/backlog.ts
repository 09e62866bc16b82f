// Which of a conversation's waiting replies goes next. Only the newest version of a card is sent,
// messages keep their order, and edits come after them. All of it is read from the outbox, so it
// holds after an outage or a restart too.
import type { OutboxItem } from '../../habitat/internal.ts';
import { addressOf } from './address.ts';
import type { BotContext } from './context.ts';
import type { Urgency } from './pace.ts';

export interface Next {
  item: OutboxItem;
  urgency: Urgency;
  /** The id of the newest reply that waits and is no mere edit, or 0. */
  newestMessage: number;
}

export class Backlog {
  readonly #context: BotContext;

  constructor(context: BotContext) {
    this.#context = context;
  }

  next(conversation: string): Next | undefined {
    const items = this.#withoutStaleVersions(conversation);
    const messages = items.filter((item) => this.#urgencyOf(item) !== 'edit');
    const first = messages[0] ?? items[0];
    if (!first) return undefined;

    // A card's versions never overtake each other.
    const { card } = first.reply;
    const item = (card && items.find(({ reply }) => reply.card === card)) || first;
    return { item, urgency: this.#urgencyOf(first), newestMessage: messages.at(-1)?.id ?? 0 };
  }

  #urgencyOf({ conversation, reply, inboxId }: OutboxItem): Urgency {
    const { conversations, records, tappedCards } = this.#context;
    const { card } = reply;
    if (card && tappedCards.has(card)) return 'answer';
    if (inboxId !== undefined) return conversations.inbox.isAwaited(inboxId) ? 'answer' : 'news';

    const isEdit = card && !reply.postsAnew && !isIrreplaceable(reply);
    return isEdit && records.findCard(card, addressOf(conversation)) ? 'edit' : 'news';
  }

  #withoutStaleVersions(conversation: string): OutboxItem[] {
    const { conversations, database } = this.#context;
    const items = conversations.outbox.waiting(conversation);
    const runs = runsOfVersions(items).filter((versions) => versions.length > 1);
    if (runs.length === 0) return items;

    database.transaction(() => {
      for (const versions of runs) this.#merge(versions);
    });
    return conversations.outbox.waiting(conversation);
  }

  /** The newest content takes the place and the sound of the version that was to make a message. */
  #merge(versions: OutboxItem[]): void {
    const { outbox } = this.#context.conversations;
    const replies = versions.map(({ reply }) => reply);
    const maker = versions.find(({ reply }) => reply.postsAnew);
    const kept = versions.find(({ inFlight }) => inFlight) ?? maker ?? versions[0];
    const newest = replies.at(-1);
    if (!kept || !newest) return;

    const { postsAnew, isSilent } = (maker ?? kept).reply;
    const isPinned = replies.findLast((reply) => reply.isPinned !== undefined)?.isPinned;
    const inboxId = versions.findLast((version) => version.inboxId !== undefined)?.inboxId;
    outbox.rewrite(kept.id, { ...newest, postsAnew, isSilent, isPinned }, inboxId);
    for (const { id } of versions) if (id !== kept.id) outbox.markSent(id);
  }
}

/** Each card's versions, in runs of which only the last needs to be seen. */
function runsOfVersions(items: OutboxItem[]): OutboxItem[][] {
  const runs: OutboxItem[][] = [];
  const open = new Map<string, OutboxItem[]>();
  for (const item of items) {
    const { card } = item.reply;
    if (!card || item.partsSent > 0) continue;

    const run = open.get(card) ?? [];
    if (run.push(item) === 1) runs.push(run);
    if (isIrreplaceable(item.reply)) open.delete(card);
    else open.set(card, run);
  }
  return runs;
}

/** It brings a file or a question as a message of its own, which no later version would. */
function isIrreplaceable({ file, wantsReply }: OutboxItem['reply']): boolean {
  return wantsReply === true || (file !== undefined && !('base64' in file));
}
