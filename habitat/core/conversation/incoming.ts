import type { Sender } from '../store/inbox.ts';

export type { Sender };

export const OWNER: Sender = { id: 'owner', isOwner: true };

/** A message, a slash command or a tap, from any channel. */
export interface Incoming {
  /** `telegram-<chat>`, `telegram-<chat>-topic-<thread>` or `cli-<name>`. Also names its session. */
  conversation: string;
  /** Unique to this arrival. A second one with the same key is dropped. */
  key?: string;
  sender: Sender;
  /** What the sender wrote themselves, or the command behind the button that they tapped. */
  text: string;
  /** Other people's words that came along. They reach the model as data, and are never a command. */
  quotes?: Quote[];
  attachments?: Attachment[];
  /** Set for a tap, with the name of the card that holds the button, if it has one. */
  tap?: { card?: string };
  /** More is probably coming, as with a split paste or an album, so the turn waits this long. */
  holdMs?: number;
}

export interface Quote {
  kind: 'quoted' | 'forwarded';
  from?: string;
  text: string;
}

/** A file that the channel can download when the message's turn comes. */
export interface Attachment {
  ref: string;
  name: string;
  /** An image, audio, video or PDF goes to the model as bytes. Anything else has to be text. */
  mediaType: string;
}

/** What a channel may show while work is under way. None of it is stored. */
export type LiveEvent = { conversation: string; itemId: number } & (
  | { type: 'started' }
  /** The whole answer so far, masked. It starts again from nothing after a tool call or a retry. */
  | { type: 'text'; text: string }
  | { type: 'activity'; text: string }
  /** Comes before the answer is offered for delivery. */
  | { type: 'ended'; failed: boolean }
);

/** Telegram or a terminal, as the conversation core sees it. */
export interface Channel {
  /** `telegram`, or the name of a terminal's one conversation. */
  name: string;
  /** The outbox has something for this conversation. */
  deliver(conversation: string): void;
  show?(event: LiveEvent): void;
  /** Throws a JeevesError that explains a file which cannot be had. */
  download?(attachment: Attachment, signal: AbortSignal): Promise<Uint8Array>;
}
