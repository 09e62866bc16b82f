import { createInterface } from 'node:readline';
import { unlessAborted, type OpenServices } from '../../../habitat/internal.ts';
import type { Cli } from '../cli.ts';
import { markdownOf } from '../terminal/channel.ts';
import { Chat } from '../terminal/chat.ts';
import { chatOnScreen } from '../terminal/interactive.ts';
import { harmless, renderPlain } from '../terminal/render.ts';
import { interviewIfNew } from './onboard.ts';

export async function chat(cli: Cli, { session }: { session?: string }): Promise<void> {
  await interviewIfNew(cli);
  const services = await cli.services();

  if (cli.interactive && process.stdout.isTTY) await chatOnScreen(cli, services, session);
  else await chatThroughPipes(cli, services, session);
}

/** Takes a line at a time, each when the one before it has been answered. */
async function chatThroughPipes(cli: Cli, services: OpenServices, session?: string): Promise<void> {
  const piped: Chat = new Chat(services, session, {
    onEvent(event) {
      if (event.type === 'activity') cli.say(`· ${harmless(event.text)}`);
    },
    onReply({ reply }) {
      const buttons = piped.choices.offer(reply).map(harmless);
      cli.print([renderPlain(markdownOf(reply)), ...buttons].join('\n'));
    },
  });
  cli.say('Jeeves, at your service. Each line is a message, and /help lists the commands.');

  const lines = createInterface({ input: process.stdin, crlfDelay: Infinity, signal: cli.signal });
  const settled = (): Promise<void> => unlessAborted(piped.channel.settled(), cli.signal);
  for await (const line of lines) {
    await settled();
    if (!piped.take(line.replace(/^\ufeff/, ''))) break;
  }
  await settled();
}
