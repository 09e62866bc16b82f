// Buttons in a terminal: each gets a key to type. An approval takes a letter, and the rest a number.
import type { Button, Reply } from '../../../habitat/internal.ts';
import { isApprovalCard } from './channel.ts';
import { renderPlain } from './render.ts';

interface Choice {
  button: Button;
  reply: Reply;
}

/** In the order of an approval card's buttons. */
const APPROVAL_KEYS = ['y', 'n', 'a'];
const APPROVAL_WORDS = /^(?:y(?:es)?|no?|a(?:lways)?)$/;

export class Choices {
  #numbered: Choice[] = [];
  /** The open cards. Only the first takes an answer, so that a "y" never approves an unread one. */
  #approvals: Reply[] = [];
  /** The command that takes the next line, as a reply to a message does in Telegram. */
  #asking: string | undefined;

  /** What the input line starts with. */
  get prompt(): string {
    const [card] = this.#approvals;
    if (!card || this.#asking) return `${this.#asking ?? ''}> `;
    return `Approve? [${APPROVAL_KEYS.slice(0, buttonsOf(card).length).join('/')}] `;
  }

  /** Takes note of a reply, and gives the lines to show under it. */
  offer(reply: Reply): string[] {
    if (reply.wantsReply) this.#asking = reply.onReply;
    if (isApprovalCard(reply)) return this.#offerApproval(reply);

    return (reply.buttons ?? []).map((row) =>
      row.map((button) => `[${this.#numbered.push({ button, reply })}] ${button.label}`).join('  '),
    );
  }

  /** Reads a typed line as a tap, or gives the text to send. */
  read(line: string): Choice | string {
    const asking = this.#asking;
    this.cancel();
    const choice = asking ? undefined : this.#choiceFor(line.trim().toLowerCase());
    if (choice) return choice;

    // The conversation has moved on, and a "2" may soon be an answer to the model.
    this.#numbered = [];
    return asking && !line.trimStart().startsWith('/') ? `${asking} ${line}` : line;
  }

  /** Leaves a question unanswered. Returns whether there was one. */
  cancel(): boolean {
    const wasAsking = this.#asking !== undefined;
    this.#asking = undefined;
    return wasAsking;
  }

  #offerApproval(reply: Reply): string[] {
    const [before] = this.#approvals;
    const isOpen = buttonsOf(reply).length > 0;
    this.#approvals = this.#approvals.filter(({ card }) => card !== reply.card);
    if (isOpen) this.#approvals.push(reply);

    const [first] = this.#approvals;
    if (!first || first === before) return isOpen ? ['Answer the earlier request first.'] : [];
    const keys = buttonsOf(first).map(({ label }, index) => `[${APPROVAL_KEYS[index]}] ${label}`);
    return [...(isOpen ? [] : ['', ...renderPlain(first.text).split('\n')]), keys.join('  ')];
  }

  #choiceFor(typed: string): Choice | undefined {
    if (/^\d+$/.test(typed)) return this.#numbered[Number(typed) - 1];

    const [reply] = this.#approvals;
    if (!reply || !APPROVAL_WORDS.test(typed)) return undefined;
    const button = buttonsOf(reply)[APPROVAL_KEYS.indexOf(typed.charAt(0))];
    return button && { button, reply };
  }
}

function buttonsOf({ buttons = [] }: Reply): Button[] {
  return buttons.flat();
}
