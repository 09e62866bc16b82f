import { createShop, GREETING_SKILL } from '../fixture.ts';
import type { Suite } from '../suite.ts';
import { setScene } from './scene.ts';
import { checkAccess, checkPairing, checkWebhook } from './telegram/access.ts';
import { checkCommands } from './telegram/commands.ts';
import { checkLiveTelegram } from './telegram/live.ts';
import { checkMessages } from './telegram/messages.ts';

export async function run(suite: Suite): Promise<void> {
  const scene = await setScene(suite, createShop(suite.folder), { files: GREETING_SKILL });
  const { bot, model } = scene;
  await bot.start();

  await checkMessages(scene);
  await checkAccess(scene);
  await checkCommands(scene);
  await checkWebhook(scene);

  await suite.check('every call was one that Telegram accepts', () => bot.expectNoRefusals());
  await suite.check('every request was one that Gemini accepts', () => model.expectNoRefusals());

  await checkPairing(scene);
  await checkLiveTelegram(suite);
}
