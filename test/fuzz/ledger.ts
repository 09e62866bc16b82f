import type { ChatMessage } from '../../bot/selftest/stand-ins/telegram-state.ts';
import type { Scenario } from '../scenarios/framework/scenario.ts';
import type { Intent } from './puppet.ts';

export const CHATS = ['owner', 'guest', 'group'] as const;
export type ChatName = (typeof CHATS)[number];

export const GROUP_ID = -77;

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
  kills = 0;
  #marks = 0;

  nextMark() {
    return `m${++this.#marks}`;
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

export function personIn(scenario: Scenario, chat: ChatName) {
  return chat === 'group' ? scenario.telegram.person({ group: GROUP_ID }) : scenario[chat];
}
