// The least that these libraries can do: one model request and one reply, with nothing stored.
import { createGoogle } from '@ai-sdk/google';
import { streamText } from 'ai';
import { Bot } from 'grammy';

const { env } = process;
const google = createGoogle({ baseURL: env.GOOGLE_GENERATIVE_AI_BASE_URL });
const bot = new Bot(env.TELEGRAM_BOT_TOKEN ?? '', { client: { apiRoot: env.TELEGRAM_API_ROOT } });

bot.on('message:text', async (context) => {
  const { text } = streamText({ model: google('gemini-3.8-flash'), prompt: context.message.text });
  await context.reply(await text);
});
await bot.start();
