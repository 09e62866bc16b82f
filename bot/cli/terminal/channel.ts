import { randomBytes } from 'node:crypto';
import {
  codeBlock,
  inlineCode,
  OWNER,
  type Button,
  type LiveEvent,
  type OutboxItem,
  type Reply,
  type OpenServices,
} from '../../../habitat/internal.ts';

export type Delivery = Pick<OutboxItem, 'reply' | 'inboxId'>;

export interface Listener {
  onReply(delivery: Delivery): void;
  onEvent(event: LiveEvent): void;
}

/** One conversation in a terminal, as a channel of the same core that serves Telegram. */
export class TerminalChannel {
  readonly conversation: string;
  readonly #conversations: OpenServices['conversations'];
  readonly #listener: Listener;

  /** With no `session`, the conversation is a new one. Throws ALREADY_RUNNING. */
  constructor(services: OpenServices, session: string | undefined, listener: Listener) {
    const name = session ?? `${services.clock.now()}-${randomBytes(3).toString('hex')}`;
    this.conversation = `cli-${name}`;
    this.#conversations = services.conversations;
    this.#listener = listener;

    // The name becomes that of a lock file too, so it is checked first.
    services.sessions.folderOf(this.conversation);
    this.#conversations.open({
      name: this.conversation,
      deliver: () => this.#deliver(),
      show: (event) => listener.onEvent(event),
    });
  }

  /** What is refused, or holds a secret, is answered on the spot and starts no work. */
  send(text: string): 'queued' | 'answered' | 'refused' {
    const { conversation } = this;
    const { id, sensitive } = this.#conversations.accept({ conversation, sender: OWNER, text });
    if (id !== undefined) return 'queued';
    return sensitive ? 'answered' : 'refused';
  }

  tap({ command: text }: Button, { card }: Reply): void {
    const { conversation } = this;
    this.#conversations.accept({ conversation, sender: OWNER, text, tap: { card } });
  }

  /** Returns whether there was anything to stop. */
  stop(): boolean {
    return this.#conversations.canceller.stop(this.conversation);
  }

  /** Resolves when all the work is done, or waits for approval, and its replies have been shown. */
  async settled(): Promise<void> {
    await this.#conversations.idle(this.conversation);
    this.#deliver();
  }

  /** Ends all its work, in the background and waiting for approval too. */
  async abandon(): Promise<void> {
    const items = this.#conversations.inbox.unfinished(this.conversation);
    this.stop();
    this.#conversations.canceller.withdrawApprovals(this.conversation);
    for (const { lane, priority } of items) {
      if (priority === 'background') this.#conversations.canceller.cancelLane(lane);
    }
    await this.settled();
  }

  #deliver(): void {
    const { outbox } = this.#conversations;
    for (let item; (item = outbox.next(this.conversation));) {
      this.#listener.onReply(item);
      outbox.markSent(item.id);
    }
  }
}

/** Whether a reply asks for approval, or records the answer to such a request. */
export function isApprovalCard({ card }: Reply): boolean {
  return card?.startsWith('approval-') ?? false;
}

/** A reply with its file. A terminal has room for a text, and can open any other by its path. */
export function markdownOf(reply: Reply): string {
  const { text, file, buttons } = reply;
  // Telegram rewrites a settled request in place. A terminal adds only the verdict below it.
  if (isApprovalCard(reply) && !buttons) return text.split('\n')[0] ?? '';
  // A picture only illustrates its text, and a terminal cannot show it.
  if (!file || 'base64' in file) return text;
  return `${text}\n\n${'content' in file ? codeBlock(file.content) : inlineCode(file.path)}`;
}
