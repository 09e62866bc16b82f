// A job that needs approval is parked: it leaves its lane, so it holds nothing up, and waits on disk.
import { codeBlock, escapeMarkdown } from '../base/markdown.ts';
import type { Button, Reply } from '../base/reply.ts';
import type { Approval, ApprovalRequest, Verdict } from '../store/approvals.ts';
import type { InboxItem, Sender } from '../store/inbox.ts';
import type { QueueContext } from './context.ts';

const HEADINGS: Record<Verdict, string> = {
  approved: '✅ Approved',
  denied: '🚫 Denied',
  expired: '⌛ Not answered in a day, so not done',
};

/** A card that has been dealt with keeps only the details that take no scrolling. */
const LONGEST_KEPT_DETAIL = 300;

/** The cards that ask the owner for approval, and what a tap on one does. */
export class ApprovalCards {
  readonly #context: QueueContext;

  constructor(context: QueueContext) {
    this.#context = context;
  }

  /** Shows all that a job has asked for on one card, where the owner will see it. */
  park(item: InboxItem): void {
    const { approvals, channels, chats, inbox } = this.#context;
    const { id, turnId, sender, conversation } = item;
    const card = `${id}-${item.runs + 1}`;
    const reply = cardFor(card, approvals.putOnCard(turnId, card), sender);

    // A schedule or a fix runs in the owner's name, also when a guest began it in their own chat.
    const isSeenByOwner = sender.inGroup || (sender.isOwner && !chats.isGuestChat(conversation));
    const where = (!isSeenByOwner && chats.home()) || conversation;
    channels.post(where, reply, { key: nameOf(card), inboxId: id });
    if (where !== conversation) {
      channels.post(conversation, 'That needs approval, so I have asked the owner.', {
        inboxId: id,
      });
    }
    inbox.park(id);
  }

  /** The cards that a conversation still waits on, to show again in a terminal that has just opened. */
  openCards(conversation: string): Reply[] {
    const { approvals, inbox } = this.#context;
    return inbox.unfinished(conversation).flatMap(({ turnId, sender }) => {
      const card = approvals.openCardOf(turnId);
      return card ? cardFor(card, approvals.onCard(card), sender) : [];
    });
  }

  /** What a parked job has asked for, as Markdown. */
  requestsOf({ turnId }: InboxItem): string[] {
    const { approvals } = this.#context;
    const card = approvals.openCardOf(turnId);
    return card ? approvals.onCard(card).map(({ request }) => escapeMarkdown(request.summary)) : [];
  }

  /** Returns what to tell whoever tapped, when the card itself does not. */
  decide(card: string, verdict: Verdict, { always = false } = {}): string | undefined {
    const { approvals, standingApprovals, clock, database, inbox } = this.#context;

    return database.transaction(() => {
      const asked = approvals.onCard(card);
      const [first] = asked;
      const item = first && inbox.ofTurn(first.job);
      if (!first || !item) return 'That request has expired. Ask again if you still want it.';
      if (first.state !== 'pending') return `That request was already settled: ${first.state}.`;

      const outcome = first.expiresAt <= clock.now() ? 'expired' : verdict;
      const hosts = always && outcome === 'approved' ? hostsOf(asked.map((a) => a.request)) : [];
      for (const host of hosts) standingApprovals.add('host', host);

      const allowed =
        hosts.length > 0 ? `, and always for ${escapeMarkdown(hosts.join(', '))}` : '';
      this.#settle(card, item, asked, outcome, HEADINGS[outcome] + allowed);
      return undefined;
    });
  }

  expireOverdue(): void {
    for (const card of this.#context.approvals.overdueCards()) this.decide(card, 'expired');
  }

  /** Takes back a parked job's card. The job then runs once more, to find that it was stopped. */
  withdraw(item: InboxItem): void {
    const { approvals } = this.#context;
    const card = approvals.openCardOf(item.turnId);
    if (card) this.#settle(card, item, approvals.onCard(card), 'denied', '🚫 Withdrawn');
  }

  #settle(card: string, item: InboxItem, asked: Approval[], verdict: Verdict, title: string): void {
    const { approvals, channels, inbox, outbox } = this.#context;
    approvals.decide(card, verdict);
    inbox.unpark(item);

    const lines = asked.map(({ request }) => describe(request, LONGEST_KEPT_DETAIL));
    const where = outbox.conversationOf(nameOf(card)) ?? item.conversation;
    channels.post(where, {
      text: [title, ...lines].join('\n\n'),
      card: nameOf(card),
      isExact: true,
    });
    this.#context.wake();
  }
}

function nameOf(card: string): string {
  return `approval-${card}`;
}

function cardFor(card: string, asked: Approval[], sender: Sender): Reply {
  const requests = asked.map(({ request }) => request);
  const asker = sender.isOwner ? '' : ` For ${escapeMarkdown(sender.name ?? `user ${sender.id}`)}:`;
  return {
    text: [`**May I?**${asker}`, ...requests.map((request) => describe(request))].join('\n\n'),
    buttons: buttonsFor(card, requests),
    card: nameOf(card),
    isExact: true,
  };
}

function describe({ summary, detail, language }: ApprovalRequest, longest = Infinity): string {
  const line = escapeMarkdown(summary);
  return detail && detail.length <= longest ? `${line}\n${codeBlock(detail, language)}` : line;
}

function hostsOf(requests: ApprovalRequest[]): string[] {
  return [...new Set(requests.flatMap(({ host }) => host ?? []))];
}

function buttonsFor(card: string, requests: ApprovalRequest[]): Button[][] {
  const rows = [
    [
      { label: 'Approve', command: `/approve ${card}` },
      { label: 'Deny', command: `/deny ${card}` },
    ],
  ];

  // Only when all the requests are for hosts, or the button would approve more than it says.
  if (requests.every(({ host }) => host)) {
    const label = `Always allow ${hostsOf(requests).join(', ')}`;
    rows.push([{ label, command: `/approve ${card} always` }]);
  }
  return rows;
}
