import type { ChatMessage } from '../../bot/selftest/stand-ins/telegram-state.ts';
import type { Scenario } from '../scenarios/framework/scenario.ts';
import type { Intent } from './puppet.ts';

export const CHATS = ['owner', 'guest', 'group'] as const;
export type ChatName = (typeof CHATS)[number];

export const GROUP_ID = -77;

/** Credentials that Jeeves is never told of, and has to know by their shape. */
export const UNTOLD = {
  token: `ghp_${'a1B2c3D4e5'.repeat(4)}`,
  password: 'Zq9fuzzpw1',
  inUrl: 'Zq9fuzzpw2',
};

interface Sent {
  mark: string;
  intent: Intent;
  chat: ChatName;
  /** Its id in the chat, which its answer has to come after. */
  messageId: number;
  updateId: number;
  at: number;
}

/** The reference model: what the people in the run have done, and so what they may expect. */
export class Ledger {
  readonly sent: Sent[] = [];
  readonly strangersMarks: string[] = [];
  /** The calls on cards whose Approve the owner has tapped. */
  readonly approved = new Set<string>();
  /** What may stand in for an answer, given what has been done to Jeeves. */
  readonly excuses: RegExp[] = [];
  /** Every state that a message with buttons has been seen in, since a stale one can be tapped. */
  readonly cards: { chat: ChatName; message: ChatMessage }[] = [];
  /** The commands that the owner has sent or tapped, each after its chat, as in "group /mute 1". */
  readonly ownersCommands: string[] = [];
  /** The chats that the guest is known to read, and that nobody has used since a /revoke. */
  readonly guestsChats = new Set<ChatName>(['guest']);
  isRevoking = false;
  /** What the bot had said in each chat when the owner learnt that the guest was out. */
  textsAtRevocation: Map<ChatName, string[]> | undefined;
  kills = 0;
  #marks = 0;

  nextMark() {
    return `m${++this.#marks}`;
  }

  /** Someone has addressed the bot in a chat. */
  noteUse(chat: ChatName, who: 'owner' | 'guest', command?: string) {
    if (who === 'owner' && command) this.ownersCommands.push(`${chat} ${command}`);
    if (who === 'guest' && !this.isRevoking) this.guestsChats.add(chat);
    if (who === 'owner' && this.isRevoking) this.guestsChats.delete(chat);
  }

  noteRevocation(scenario: Scenario) {
    if (!scenario.owner.texts.some((text) => text.includes('no longer has access'))) return;
    this.textsAtRevocation ??= new Map(CHATS.map((chat) => [chat, personIn(scenario, chat).texts]));
  }

  noteCards(scenario: Scenario) {
    for (const chat of CHATS) {
      for (const message of personIn(scenario, chat).replies) {
        const isKnown = this.cards.some(
          (card) =>
            card.chat === chat &&
            card.message.id === message.id &&
            card.message.edits === message.edits,
        );
        if (message.buttons.length > 0 && !isKnown) {
          this.cards.push({ chat, message: structuredClone(message) });
        }
      }
    }
  }
}

/** Who writes in a chat, unless an action says otherwise. */
export function userIn(chat: ChatName) {
  return chat === 'guest' ? 'guest' : 'owner';
}

export function personIn(scenario: Scenario, chat: ChatName) {
  return chat === 'group' ? scenario.telegram.person({ group: GROUP_ID }) : scenario[chat];
}
