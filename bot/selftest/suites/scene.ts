// The set-up that the suites of the bot share.
import { Bot, type Chat } from '../driver/bot.ts';
import type { HomeOptions, Installation } from '../driver/installation.ts';
import type { Shop } from '../fixture.ts';
import { Model } from '../model.ts';
import type { Suite } from '../suite.ts';

export interface Scene {
  suite: Suite;
  shop: Shop;
  model: Model;
  bot: Bot;
  owner: Chat;
  jeeves: Installation;
}

/** A bot that has the shop as its project, and a model of its own. It is not started yet. */
export async function setScene(suite: Suite, shop: Shop, home: HomeOptions = {}): Promise<Scene> {
  const model = await Model.start(suite);
  const config = { agents: [shop.entry], ...home.config };
  const bot = await Bot.prepare(suite, { ...home, config, env: { ...model.env, ...home.env } });
  return { suite, shop, model, bot, owner: bot.owner, jeeves: bot.jeeves };
}
