// The real built program with its outside services on loopback.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { GeminiStandIn } from '../../bot/selftest/stand-ins/gemini.ts';
import { TelegramStandIn } from '../../bot/selftest/stand-ins/telegram.ts';
import { systemClock } from '../../habitat/core/base/clock.ts';
import { createProgram } from './program.ts';

/** `env` can unset a key or a token with undefined. The URLs always point at the stand-ins. */
export async function createRunnable(options: Parameters<typeof createProgram>[0] = {}) {
  const gemini = new GeminiStandIn();
  const telegram = new TelegramStandIn({ clock: systemClock, rateLimits: false });
  const geminiServer = await gemini.listen();
  const env = { ...geminiServer.env, ...(await telegram.listen()), ...options.env };
  onTestFinished(() => geminiServer.close());
  onTestFinished(() => telegram.close());
  const program = await createProgram({ ...options, env });

  return {
    ...program,
    gemini,
    telegram,
    owner: telegram.person(),

    async startBot(args = ['telegram']) {
      const bot = program.start(args);
      await bot.waitFor(/listening as @/);
      return bot;
    },

    readConfig: () => JSON.parse(readFileSync(join(program.workDir, 'config.json'), 'utf8')),

    expectNothingRefused() {
      expect([...gemini.refusals, ...telegram.refusals]).toEqual([]);
    },
  };
}
