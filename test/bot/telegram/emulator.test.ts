// The bot against telegram-test-api, an emulator that is not ours, over real HTTP and in real time.
import TelegramServer from 'telegram-test-api';
import { describe, expect, it, onTestFinished } from 'vitest';
import { GeminiStandIn } from '../../../bot/selftest/stand-ins/gemini.ts';
import { startTelegram } from '../../../bot/telegram/bot.ts';
import { openServices } from '../../../habitat/habitat.ts';
import { prepareWorkDir } from '../../../habitat/core/workspace/work-dir.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { GIT_ENV } from '../../support/environment.ts';

const TOKEN = '666:emulator-token';
const USER = 42;

async function startEmulator() {
  const server = new TelegramServer({ host: '127.0.0.1', storeTimeout: 600 });
  // Its constructor takes 0 for "no port given".
  server.config.port = 0;
  await server.start();
  server.config.apiURL = `http://127.0.0.1:${server.server.address().port}`;
  onTestFinished(() => server.stop());
  return server;
}

async function startChat() {
  const server = await startEmulator();
  const gemini = new GeminiStandIn({ respond: ({ userText }) => `You said **${userText}**` });
  const model = await gemini.listen();
  const workDir = temporaryFolder({
    'config.json': JSON.stringify({
      agents: [{ id: 'api', projectPath: 'api', statusFile: 'STATUS.md' }],
    }),
    'api/STATUS.md': 'All well',
  });
  const services = openServices({
    workDir,
    sessionsDir: temporaryFolder(),
    env: {
      ...GIT_ENV,
      ...model.env,
      HOME: temporaryFolder(),
      TELEGRAM_API_ROOT: server.config.apiURL,
      TELEGRAM_BOT_TOKEN: TOKEN,
      TELEGRAM_ALLOWED_USERS: String(USER),
    },
  });
  prepareWorkDir(services.workspace);
  const bot = startTelegram(services);
  onTestFinished(async () => {
    await bot.stop();
    await services.close();
    await model.close();
  });

  const client = server.getClient(TOKEN, { userId: USER, chatId: USER });
  const replies = () =>
    server.storage.botMessages.map(({ message, messageId }) => ({ ...message, messageId }));
  return { client, replies, workDir };
}

describe('with telegram-test-api', () => {
  it('text is answered, with its formatting', async () => {
    const { client, replies } = await startChat();

    await client.sendMessage(client.makeMessage('hello'));

    await expect
      .poll(replies)
      .toMatchObject([
        { text: 'You said hello', entities: [{ type: 'bold', offset: 9, length: 5 }] },
      ]);
  });

  it('a command is answered', async () => {
    const { client, replies } = await startChat();

    await client.sendCommand(client.makeCommand('/help'));

    await expect.poll(replies).toMatchObject([{ text: expect.stringContaining('/status') }]);
  });

  it('a button edits its card in place', async () => {
    const { client, replies, workDir } = await startChat();
    await client.sendCommand(client.makeCommand('/status api'));
    await expect.poll(replies).toMatchObject([{ text: expect.stringContaining('All well') }]);
    const [{ reply_markup, messageId }] = replies();
    const refresh = reply_markup.inline_keyboard.flat().find(({ text }) => text === 'Refresh');
    writeFiles(workDir, { 'api/STATUS.md': 'Deploying' });

    await client.sendCallback(
      client.makeCallbackQuery(refresh.callback_data, { message: { message_id: messageId } }),
    );

    await expect.poll(replies).toMatchObject([{ text: expect.stringContaining('Deploying') }]);
  });
});
