// With `--live`. Nothing here polls or sets a webhook: that would take the updates of the owner's
// running bot.
import { systemClock } from '../../../../habitat/internal.ts';
import { BotApi } from '../../../telegram/api.ts';
import { formatText } from '../../../telegram/format/format.ts';
import { Installation } from '../../driver/installation.ts';
import { expectShape } from '../../expect.ts';
import { Unavailable, type Suite } from '../../suite.ts';

const SAMPLE = '**Self-test.** This message has `a < b`, and is deleted at once.\n\n```sh\nls\n```';

export async function checkLiveTelegram(suite: Suite): Promise<void> {
  const { live } = suite.plan;
  const apiRoot = live?.TELEGRAM_API_ROOT;
  const variable = (name: string): string => {
    if (!live) throw new Unavailable('The real Telegram was not called.', 'Add --live.');
    if (!live[name]) throw new Unavailable(`${name} is not set.`, `Set ${name}.`);
    return live[name];
  };

  await suite.check(
    "the owner's own Telegram API accepts their token",
    async () => {
      const TELEGRAM_BOT_TOKEN = variable('TELEGRAM_BOT_TOKEN');
      const env = { TELEGRAM_BOT_TOKEN, TELEGRAM_API_ROOT: apiRoot };
      const jeeves = new Installation(suite, { config: {}, env });
      const { stdout } = await jeeves.try(['doctor', '--json']);

      const findings = JSON.parse(stdout) as { check: string; detail: string }[];
      const finding = findings.find(({ check }) => check === 'Bot token');
      expectShape(finding, { status: 'ok' });
      return finding?.detail;
    },
    'Check TELEGRAM_BOT_TOKEN and the network.',
  );

  await suite.check(
    "the owner's own Telegram API takes a formatted message",
    async () => {
      const token = variable('TELEGRAM_BOT_TOKEN');
      const chat_id = Number.parseInt(variable('TELEGRAM_ALLOWED_USERS'));
      const api = new BotApi({ token, apiRoot, fetch, clock: systemClock });

      const { text, entities } = await formatText(SAMPLE);
      const message = { chat_id, text, entities, disable_notification: true };
      const sent = await api.call('sendMessage', message);
      await api.call('deleteMessage', { chat_id, message_id: sent.message_id });
      expectShape(sent, { text, entities: [{ type: 'bold' }, { type: 'code' }, { type: 'pre' }] });
    },
    'Write to the bot once from the first account in TELEGRAM_ALLOWED_USERS, and check the token.',
  );
}
