import { Bot } from '../driver/bot.ts';
import { createShop, GREETING_SKILL } from '../fixture.ts';
import { Model } from '../model.ts';
import type { Suite } from '../suite.ts';
import { checkAccess, checkPairing, checkWebhook } from './telegram/access.ts';
import {
  checkConversationCommands,
  checkExtensionCommands,
  checkProjectCommands,
} from './telegram/commands.ts';
import { checkLiveTelegram } from './telegram/live.ts';
import { checkMessages } from './telegram/messages.ts';

export async function run(suite: Suite): Promise<void> {
  const shop = createShop(suite.folder);
  const model = await Model.start(suite);
  const config = { agents: [shop.entry] };
  const bot = await Bot.prepare(suite, { config, files: GREETING_SKILL, env: model.env });
  await bot.start();

  await checkMessages(suite, bot, model);
  await checkAccess(suite, bot, model);
  await checkConversationCommands(suite, bot, model);
  await checkProjectCommands(suite, bot, model, shop);
  await checkExtensionCommands(suite, bot, model);
  await checkWebhook(suite, bot);

  await suite.check('every call was one that Telegram accepts', () => bot.expectNoRefusals());
  await suite.check('every request was one that Gemini accepts', () => model.expectNoRefusals());

  await checkPairing(suite, model);
  await checkLiveTelegram(suite);
}
