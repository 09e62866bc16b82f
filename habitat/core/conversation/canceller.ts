// The rule kept here: work is marked as stopped on disk before it is aborted, so that a crash does
// not bring it back.
import { plural } from '../base/text.ts';
import type { InboxItem } from '../store/inbox.ts';
import type { ApprovalCards } from './approval-cards.ts';
import { parseCommand } from './command-line.ts';
import { COMMAND } from './command-runner.ts';
import type { QueueContext } from './context.ts';
import type { Dispatcher } from './dispatcher.ts';
import { STOPPED } from './job-runner.ts';
import type { Sent } from './message-loader.ts';
import { chatOf } from './names.ts';

/** Work that /stop leaves alone. */
export interface Ongoing {
  /** Its inbox item. */
  id: number;
  /** Markdown. */
  title: string;
  /** The command that ends it, where its feature has one. */
  cancel?: string;
}

interface StopOptions {
  /** Spares this inbox item and all that came after it. */
  before?: number;
  /** The outbox key of the reply that says so. */
  key?: string;
}

type CancellerContext = QueueContext & { approvalCards: ApprovalCards; dispatcher: Dispatcher };

/** Ends work before its time. */
export class Canceller {
  readonly #context: CancellerContext;

  constructor(context: CancellerContext) {
    this.#context = context;
  }

  /**
   * Ends what runs or waits in a conversation, and says so. Background work and waiting approvals
   * go on. Returns whether there was anything to stop.
   */
  stop(conversation: string, { before = Infinity, key }: StopOptions = {}): boolean {
    const { inbox, channels } = this.#context;
    const items = inbox
      .unfinished(conversation)
      .filter((item) => item.id < before && isStoppable(item));
    if (items.length === 0) return false;

    const dropped = items.length - Math.max(1, items.filter(({ runs }) => runs > 0).length);
    const text =
      dropped > 0 ? `Stopped, and dropped ${plural(dropped, 'waiting message')}.` : STOPPED;
    this.#cancel(items, () => channels.post(conversation, text, { key }));
    return true;
  }

  /** The background work and the waiting approvals of a conversation. */
  ongoing(conversation: string): Ongoing[] {
    const { approvalCards, inbox } = this.#context;
    return inbox
      .unfinished(conversation)
      .filter(
        (item) => !item.stopped && (item.state === 'parked' || item.priority === 'background'),
      )
      .map((item) => {
        const job = this.#context.handlerFor(item.kind)?.describe?.(item.payload);
        const requests = approvalCards.requestsOf(item).join(', ');
        const parts = [job?.title, requests && `Waiting for approval: ${requests}`].filter(Boolean);
        return { id: item.id, title: parts.join('. ') || 'Background work', cancel: job?.cancel };
      });
  }

  cancelJob(id: number): void {
    this.#cancel(this.#context.inbox.unfinished().filter((item) => item.id === id));
  }

  /** Ends all the work of a chat and its topics but one item. Returns how many there were. */
  cancelChat(chat: string, spared?: number): number {
    const items = this.#context.inbox
      .unfinished()
      .filter((item) => chatOf(item.conversation) === chat && item.id !== spared)
      .filter(({ state, stopped }) => state !== 'joined' && !stopped);
    this.#cancel(items);
    return items.length;
  }

  /** Ends the background jobs of a lane, parked ones too. Each is tidied up by its `abandon`. */
  cancelLane(lane: string): void {
    this.#cancel(this.#context.inbox.unfinished().filter((item) => item.lane === lane));
  }

  /** Takes back the approvals that a conversation's own turns wait for. */
  withdrawApprovals(conversation: string): void {
    const parked = this.#context.inbox
      .unfinished(conversation)
      .filter(({ state, priority }) => state === 'parked' && priority !== 'background');
    this.#cancel(parked);
  }

  /** Another process can mark an item as stopped, but only this one can abort it. */
  abortMarked(): void {
    const { inbox, dispatcher } = this.#context;
    for (const id of inbox.stoppedWhileRunning()) dispatcher.abort(id);
  }

  #cancel(items: InboxItem[], announce?: () => void): void {
    const { database, inbox, approvalCards, dispatcher } = this.#context;
    if (items.length === 0) return;

    database.transaction(() => {
      for (const item of items) {
        inbox.markStopped(item.id);
        if (item.state === 'parked') approvalCards.withdraw(item);
      }
      announce?.();
    });
    for (const { id } of items) dispatcher.abort(id);
    dispatcher.wake();
  }
}

function isStoppable({ state, priority, stopped, kind, payload }: InboxItem): boolean {
  if (stopped || priority === 'background') return false;
  if (kind === COMMAND && parseCommand((payload as Sent).text)?.name === 'stop') return false;
  return state === 'running' || state === 'waiting';
}
