import { codeOf, messageOf, type Command, type OpenServices } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { interview } from '../commands/onboard.ts';
import { Chat, isBare } from './chat.ts';
import { loadHistory, saveHistory } from './history.ts';
import { LiveView } from './live-view.ts';
import { harmless, paint } from './render.ts';
import { Screen } from './screen.ts';

const GREETING = `${paint('bold', 'Jeeves')}, at your service. Try /help. /reset starts afresh, and /exit leaves.`;

/** For /help. The bare command is taken before it is stored, because it needs the terminal. */
const ONBOARD: Command = {
  name: 'onboard',
  description: 'Run the guided set-up',
  effect: 'read',
  run: () => 'Type /onboard by itself.',
};

/** The chat for a person at a terminal. Resolves when they leave, or the signal fires. */
export async function chatOnScreen(
  cli: Cli,
  services: OpenServices,
  session: string | undefined,
): Promise<void> {
  const { signal } = cli;
  const left = Promise.withResolvers<void>();
  const view = new LiveView((text) => screen.print(text));
  const redraw = (): void => {
    const { live } = view;
    screen.setPrompt(live === undefined ? paint('bold', chat.choices.prompt) : `${live}\n`);
  };

  const chat: Chat = new Chat(services, session, {
    onEvent(event) {
      view.show(event);
      redraw();
    },
    onReply(item) {
      view.finish(item);
      const buttons = chat.choices.offer(item.reply).map((row) => paint('yellow', harmless(row)));
      screen.print([...buttons, ''].join('\n'));
      redraw();
    },
  });

  /** A full disk refuses one line, and does not end the chat. */
  const attempt = (staysOpen: () => boolean): void => {
    try {
      if (!staysOpen()) return left.resolve();
    } catch (error) {
      screen.print(paint('red', harmless(messageOf(error))));
    }
    redraw();
  };

  const onboard = async (): Promise<void> => {
    try {
      await screen.lendTo(() => interview(cli));
    } catch (error) {
      if (codeOf(error) !== 'CANCELLED') screen.print(paint('red', harmless(messageOf(error))));
    }
    redraw();
  };
  services.conversations.addCommands([ONBOARD]);

  const screen: Screen = new Screen({
    history: loadHistory(services),
    onHistory: (lines) => saveHistory(services, lines),
    completions: (line) => completionsOf(line, services),
    onInput: (text) => (isBare(text, 'onboard') ? void onboard() : attempt(() => chat.take(text))),
    onInterrupt: () => attempt(() => chat.channel.stop() || chat.choices.cancel()),
    onClose: left.resolve,
  });
  signal.addEventListener('abort', () => left.resolve());

  try {
    screen.print(`${GREETING}\n`);
    redraw();
    services.startBackground();
    if (!signal.aborted) await left.promise;
    // Whoever leaves by choice does not expect the turn to go on when they come back.
    if (!signal.aborted) chat.channel.stop();
  } finally {
    screen.close();
  }
}

/** Tab completes a command, and then a project. */
function completionsOf(line: string, { conversations, projects }: OpenServices): string[] {
  const [, command] = /^(\/\w+ )/.exec(line) ?? [];
  const lines = command
    ? projects.list().map(({ id }) => `${command}${id} `)
    : conversations.commands().flatMap(({ name, hidden }) => (hidden ? [] : `/${name} `));
  return lines.filter((whole) => whole.startsWith(line));
}
