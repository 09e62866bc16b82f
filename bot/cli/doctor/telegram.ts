import { formatDuration, MINUTE, plural, type OpenServices } from '../../../habitat/internal.ts';
import { Access } from '../../telegram/access.ts';
import { readHealth } from '../../telegram/health.ts';
import { isBotRunning } from '../bot-lock.ts';
import type { Cli } from '../cli.ts';
import { BOT_TOKEN } from '../credentials.ts';
import { fail, ok, warn, type Verdict } from './finding.ts';

/** A healthy bot notes its success about once a minute. */
const STALE_AFTER_MS = 5 * MINUTE;

export async function checkBotToken(cli: Cli): Promise<Verdict> {
  const token = cli.workspace.env(BOT_TOKEN.variable);
  if (!token) return warn('None, so Jeeves talks in the terminal only.', cli.command('onboard'));

  const { result, detail } = await BOT_TOKEN.verify(token, cli.workspace);
  return result === 'accepted' ? ok(detail) : fail(detail);
}

export function checkOwner(cli: Cli, services: OpenServices): Verdict {
  const owner = new Access(services).owner();
  if (owner) return ok(`Telegram user ${owner}`);
  return warn('Nobody yet.', `Run "${cli.command('')}", and open the link that it prints.`);
}

export function checkPolling(cli: Cli, { workspace, database, clock }: OpenServices): Verdict {
  const { mode, lastOkAt, problem, storageFault } = readHealth(database) ?? {};
  const age = lastOkAt === undefined ? undefined : clock.now() - lastOkAt;
  const event = mode === 'webhook' ? 'webhook check' : 'poll';
  const last =
    age === undefined
      ? `No ${event} has succeeded yet.`
      : `The last successful ${event} was ${formatDuration(age)} ago.`;

  if (!isBotRunning(workspace)) {
    const remedy = `Run "${cli.command('')}", or "${cli.command('service install')}" to keep it up.`;
    return warn(`Not running. ${last}`, remedy);
  }
  if (storageFault) return fail('Running, but it cannot store things.', storageFault);
  if (problem) return fail(`Running, but messages do not get through. ${last}`, problem);
  if (age === undefined) return warn(`Starting. ${last}`, 'Check again in a minute.');
  if (age > STALE_AFTER_MS) return fail(`Running, but silent. ${last}`, 'Restart the bot.');
  return ok(`Running. ${last}`);
}

export function checkQueue({ conversations, clock }: OpenServices): Verdict {
  const unfinished = conversations.inbox.unfinished();
  const parked = unfinished.filter(({ state }) => state === 'parked').length;
  const { waiting, failed, oldestAt = clock.now() } = conversations.outbox.status();
  const detail =
    `${plural(unfinished.length - parked, 'message')} in hand, ${parked} awaiting approval, ` +
    `${plural(waiting, 'reply', 'replies')} to send`;

  const delay = clock.now() - oldestAt;
  if (delay > STALE_AFTER_MS) {
    const remedy = 'They go out when the bot, or the chat that they belong to, is running.';
    return warn(`${detail}, the oldest for ${formatDuration(delay)}.`, remedy);
  }
  if (failed > 0) {
    const remedy = 'The bot may be blocked in a chat, or removed from it. The log says which.';
    return warn(`${detail}; ${failed} could not be delivered in the last week.`, remedy);
  }
  return ok(`${detail}.`);
}
