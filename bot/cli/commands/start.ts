import type { Cli, Outcome } from '../cli.ts';
import { interviewIfNew, onboard } from './onboard.ts';

/** The bare program: set-up if it is needed, then the bot if there is a token, else the chat. */
export async function start(cli: Cli, fallback?: 'chat'): Promise<Outcome> {
  if (cli.flags.onboard) return onboard(cli, {});
  // The interview comes before the choice, because it is where a token comes from.
  await interviewIfNew(cli);

  if (fallback !== 'chat' && cli.workspace.env('TELEGRAM_BOT_TOKEN')) {
    return (await import('./telegram.ts')).telegram(cli, {});
  }
  if (fallback !== 'chat') {
    cli.say(
      `There is no bot token, so this is the terminal chat. "${cli.command('onboard')}" adds one.`,
    );
  }
  return (await import('./chat.ts')).chat(cli, {});
}
