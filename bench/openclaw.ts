// Jeeves beside OpenClaw, from the install that OPENCLAW_DIR names.
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { rounded, type Figure } from './figures.ts';
import type { Environment } from '../habitat/core/base/processes.ts';
import { JEEVES, Rig, type Contender } from './rig.ts';
import { interleaved, restedTurn, startToReply } from './rounds.ts';

const CHATS = 50;
const TIMES_BETTER = 25;
const MODEL = 'gemini-3.8-flash';

/** OpenClaw makes one Telegram call a second in a chat, which is not what is being timed. */
const REST_MS = 2500;

export async function measure(): Promise<Figure[]> {
  const folder = process.env.OPENCLAW_DIR;
  if (!folder)
    throw new Error('Set OPENCLAW_DIR to a folder in which `npm install openclaw` was run.');
  if (Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
    throw new Error('Run this where there is only loopback, as docs/performance.md shows.');
  }

  await using jeeves = await Rig.create(JEEVES, { chats: CHATS });
  await using openClaw = await Rig.create(contenderIn(folder), { chats: CHATS });
  const rigs = [jeeves, openClaw];

  await interleaved(rigs, 1, startToReply);
  const starts = await interleaved(rigs, 3, startToReply);

  for (const rig of rigs) rig.start();
  await Promise.all(rigs.map((rig) => rig.turn()));
  const requests = await interleaved(
    rigs,
    20,
    async (rig) => (await restedTurn(rig, REST_MS)).toRequest,
  );
  const crowds = await interleaved(rigs, 3, async (rig) => {
    await pause(REST_MS);
    const startedAt = performance.now();
    await Promise.all(rig.users.map((user) => rig.turn('hi', user)));
    return performance.now() - startedAt;
  });

  return [
    compare('Start to first reply', starts),
    compare('Time to the model request, p50 of 20 turns', requests),
    compare(`${CHATS} chats at once`, crowds),
  ];
}

function compare(name: string, [ours = NaN, theirs = NaN]: number[]): Figure {
  return {
    measure: `${name}, beside OpenClaw`,
    result: `${rounded(theirs / ours)} × better (${rounded(ours)} against ${rounded(theirs)} ms)`,
    target: `at least ${TIMES_BETTER} × better`,
    met: theirs / ours >= TIMES_BETTER,
  };
}

function contenderIn(folder: string): Contender {
  const switches = ['NO_AUTO_UPDATE', 'DISABLE_BONJOUR', 'OFFLINE', 'NO_RESPAWN'];
  return {
    name: 'OpenClaw',
    args: [join(folder, 'node_modules/.bin/openclaw'), 'gateway', 'run'],
    env: {
      DO_NOT_TRACK: '1',
      NODE_COMPILE_CACHE: join(folder, 'compile-cache'),
      ...Object.fromEntries(switches.map((name) => [`OPENCLAW_${name}`, '1'])),
    },
    files: (env, users) => ({ '.openclaw/openclaw.json': JSON.stringify(settings(env, users)) }),
  };
}

/** Its defaults, except for what would call out, and its wait for more messages. */
function settings(env: Environment, users: number[]): object {
  const off = { enabled: false };
  const limits = { contextWindow: 1_048_576, maxTokens: 65_536 };
  const google = {
    baseUrl: env.GOOGLE_GENERATIVE_AI_BASE_URL,
    apiKey: env.GOOGLE_GENERATIVE_AI_API_KEY,
    api: 'google-generative-ai',
    models: [{ id: MODEL, name: MODEL, reasoning: true, input: ['text'], ...limits }],
  };
  const telegram = {
    enabled: true,
    botToken: env.TELEGRAM_BOT_TOKEN,
    apiRoot: env.TELEGRAM_API_ROOT,
    allowFrom: users.map(String),
  };

  return {
    gateway: {
      mode: 'local',
      bind: 'loopback',
      auth: { mode: 'token', token: 'bench' },
      controlUi: off,
    },
    update: { checkOnStart: false, auto: off },
    telemetry: off,
    browser: off,
    cron: off,
    discovery: { mdns: { mode: 'off' } },
    memory: { search: { provider: 'none' } },
    session: { dmScope: 'per-channel-peer' },
    messages: { inbound: { debounceMs: 0 } },
    models: { catalogRefresh: off, providers: { google } },
    agents: { defaults: { model: { primary: `google/${MODEL}` }, heartbeat: { every: '0m' } } },
    channels: { telegram },
  };
}
