import {
  codeOf,
  parseCommand,
  type Command,
  type OpenServices,
} from '../../../habitat/internal.ts';
import { bridgeCommands } from './bridge-commands.ts';
import { TerminalChannel, type Listener } from './channel.ts';
import { Choices } from './choices.ts';

const USUAL_SESSION = 'chat';

/** What a chat does with a line, whether a person typed it or a pipe brought it. */
export class Chat {
  readonly channel: TerminalChannel;
  readonly choices = new Choices();

  /** Goes on with the usual conversation, as Telegram does. A second terminal gets a new one. */
  constructor(services: OpenServices, session: string | undefined, listener: Listener) {
    try {
      this.channel = new TerminalChannel(services, session ?? USUAL_SESSION, listener);
    } catch (error) {
      if (session || codeOf(error) !== 'ALREADY_RUNNING') throw error;
      this.channel = new TerminalChannel(services, undefined, listener);
    }
    services.conversations.addCommands([...bridgeCommands(services), EXIT]);

    // Approvals still open from an earlier chat are shown again, once the caller has its screen.
    for (const reply of services.conversations.approvalCards.openCards(this.channel.conversation)) {
      queueMicrotask(() => listener.onReply({ reply, inboxId: undefined }));
    }
  }

  /** Returns false when the line asks to leave. */
  take(line: string): boolean {
    if (isBare(line, 'exit') || isBare(line, 'quit')) return false;
    if (!line.trim()) return true;

    const meant = this.choices.read(line);
    if (typeof meant === 'string') this.channel.send(meant);
    else this.channel.tap(meant.button, meant.reply);
    return true;
  }
}

/** Whether a line is this command, with no words after it. */
export function isBare(line: string, name: string): boolean {
  const typed = parseCommand(line);
  return typed?.name === name && typed.args === '';
}

/** For /help. The bare command never gets this far, or it would end the next chat after a crash. */
const EXIT: Command = {
  name: 'exit',
  description: 'Leave the chat',
  effect: 'read',
  run: () => 'Type /exit by itself to leave.',
};
