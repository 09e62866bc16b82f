import {
  JeevesError,
  unlessAborted,
  type LiveEvent,
  type Reply,
} from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { readStdin } from '../stdin.ts';
import { isApprovalCard, markdownOf, TerminalChannel, type Delivery } from '../terminal/channel.ts';
import { harmless, renderPlain, renderStyled } from '../terminal/render.ts';

/** One turn or slash command. Exits with 1 when it fails, or needs an approval that nobody gives. */
export async function ask(
  cli: Cli,
  words: string[],
  { session }: { session?: string },
): Promise<number> {
  const typed = words.join(' ');
  const text = typed === '-' ? await readStdin(cli.signal) : typed;
  if (!text.trim())
    throw new JeevesError('INVALID_INPUT', 'There is nothing to ask. Add some text.');

  const services = await cli.services();
  const printer = new Printer(cli);
  const channel = new TerminalChannel(services, session, printer);
  try {
    const receipt = channel.send(text);
    printer.answersOnTheSpot = receipt === 'answered';
    printer.failed = receipt === 'refused';
    for (;;) {
      await unlessAborted(channel.settled(), cli.signal);
      const card = printer.approvals.shift();
      if (!card) return printer.failed ? 1 : 0;

      if (!cli.interactive) {
        cli.say(howToApprove(cli, card, session));
        return 1;
      }
      const { askButton } = await import('../questions.ts');
      channel.tap(await askButton(cli, card.buttons?.flat() ?? []), card);
    }
  } finally {
    printer.isDone = true;
    // A conversation with no name is never opened again, so nothing in it is left waiting.
    if (session) channel.stop();
    else await channel.abandon();
  }
}

/** Sends the answer to stdout, and all that is said on the way to stderr. */
class Printer {
  readonly approvals: Reply[] = [];
  failed = false;
  answersOnTheSpot = false;
  isDone = false;
  readonly #cli: Cli;

  constructor(cli: Cli) {
    this.#cli = cli;
  }

  onEvent(event: LiveEvent): void {
    if (event.type === 'activity') this.#cli.showProgress(harmless(event.text));
    if (event.type === 'ended') this.failed = event.failed;
  }

  onReply({ reply, inboxId }: Delivery): void {
    if (this.isDone) return;
    const isApproval = isApprovalCard(reply);
    if (isApproval && reply.buttons?.length) this.approvals.push(reply);

    const isAnswer = !isApproval && (inboxId !== undefined || this.answersOnTheSpot);
    const render = (isAnswer ? process.stdout : process.stderr).isTTY ? renderStyled : renderPlain;
    this.#cli[isAnswer ? 'print' : 'say'](render(markdownOf(reply)));
  }
}

function howToApprove(cli: Cli, card: Reply, session: string | undefined): string {
  if (!session) {
    return 'That needs approval, so it was not done. Ask in a terminal, or add --session NAME.';
  }
  const lines = (card.buttons?.flat() ?? []).map(
    ({ label, command }) => `${label}: ${cli.command(`ask --session ${session} "${command}"`)}`,
  );
  return harmless(['That is waiting for approval.', ...lines].join('\n'));
}
