import { join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { GeminiStandIn, type GeminiOptions } from '../../bot/selftest/stand-ins/gemini.ts';
import { sleep } from '../../habitat/core/base/clock.ts';
import type { Reply } from '../../habitat/core/base/reply.ts';
import { OWNER, type Incoming, type LiveEvent } from '../../habitat/core/conversation/incoming.ts';
import { openServices } from '../../habitat/habitat.ts';
import type { ServiceOptions } from '../../habitat/services.ts';
import { prepareWorkDir } from '../../habitat/core/workspace/work-dir.ts';
import { FakeClock } from './fake-clock.ts';
import { temporaryFolder, writeFiles } from './folders.ts';
import { GIT_ENV } from './environment.ts';

export const CHAT = 'telegram-1';

interface JeevesOptions extends Omit<ServiceOptions, 'clock'> {
  /** config.json. */
  config?: object;
  /** Written under the work dir, where a relative `projectPath` starts too. */
  files?: Record<string, string | Uint8Array>;
  clock?: FakeClock;
  gemini?: GeminiOptions;
  /** Starts watches and schedules. */
  background?: boolean;
  /** What the chat hands over for an attachment, by its `ref`. */
  downloads?: Record<string, Uint8Array>;
}

type Said = Reply & { conversation: string };

/**
 * The real services in a temporary home, with a scripted Gemini, a fake clock and a chat that
 * lives in memory. `fetch` gets the requests that are not for Gemini; without it they fail.
 */
export async function createJeeves(options: JeevesOptions = {}) {
  const { config, files = {}, clock = new FakeClock(), downloads = {} } = options;
  const home = temporaryFolder();
  const workDir = join(home, '.jeeves');
  writeFiles(workDir, { ...(config && { 'config.json': JSON.stringify(config) }), ...files });

  const gemini = new GeminiStandIn({
    sleep: (ms, signal) => sleep(clock, ms, signal),
    ...options.gemini,
  });
  const replies: Said[] = [];
  const events: LiveEvent[] = [];

  const route: typeof fetch = (input, init) => {
    const url = input instanceof Request ? input.url : String(input);
    if (url.startsWith('http://gemini.invalid/')) return gemini.fetch(input, init);
    return options.fetch?.(input, init) ?? Promise.reject(new Error(`No stand-in serves ${url}`));
  };

  function open() {
    const services = openServices({
      envPrefix: 'JEEVES',
      workDir,
      ...options,
      clock,
      fetch: route,
      env: {
        ...GIT_ENV,
        HOME: home,
        JEEVES_APPS_UNDER: home,
        GOOGLE_GENERATIVE_AI_API_KEY: gemini.key,
        GOOGLE_GENERATIVE_AI_BASE_URL: 'http://gemini.invalid/v1beta',
        ...options.env,
      },
    });
    const { conversations } = services;
    prepareWorkDir(services.workspace);
    conversations.chats.setHome(CHAT);
    conversations.open({
      name: 'telegram',
      show: (event) => void events.push(event),
      download: async ({ ref }) => downloads[ref],
      deliver(conversation) {
        for (let item; (item = conversations.outbox.next(conversation));) {
          conversations.outbox.markSent(item.id);
          replies.push({ ...item.reply, conversation });
        }
      },
    });
    if (options.background) services.startBackground();
    return services;
  }

  const jeeves = {
    home,
    workDir,
    sessionsDir: `${workDir}-sessions`,
    clock,
    gemini,
    /** Everything that has been delivered, to any conversation. An edit of a card is one more. */
    replies,
    events,
    services: open(),

    /** Hands over a message and does not wait. */
    send(text: string, more: Partial<Incoming> = {}) {
      return jeeves.services.conversations.accept({
        conversation: CHAT,
        sender: OWNER,
        text,
        ...more,
      });
    },

    /** Waits until no work is left, background jobs included. It does not move the clock. */
    async idle() {
      await jeeves.services.conversations.idle();
      await nextTick();
    },

    /** Sends a message, and returns what was said until all was quiet again. */
    async say(text: string, more: Partial<Incoming> = {}) {
      const before = replies.length;
      jeeves.send(text, more);
      await jeeves.idle();
      return replies.slice(before);
    },

    /** The same, as one text. */
    async ask(text: string, more: Partial<Incoming> = {}) {
      return (await jeeves.say(text, more)).map((reply) => reply.text).join('\n\n');
    },

    /** Taps the latest button with this label. */
    tap(label: string | RegExp, more: Partial<Incoming> = {}) {
      for (const { buttons = [], card, conversation } of replies.toReversed()) {
        const button = buttons
          .flat()
          .find((b) => (typeof label === 'string' ? b.label === label : label.test(b.label)));
        if (button) return jeeves.say(button.command, { conversation, tap: { card }, ...more });
      }
      throw new Error(`No button ${label} in: ${JSON.stringify(replies.slice(-3))}`);
    },

    /** Runs a tool as the owner. */
    tool: (name: string, input: unknown = {}) => jeeves.services.agents.callAsOwner(name, input),

    async restart() {
      await jeeves.services.close();
      jeeves.services = open();
      await nextTick();
    },
  };

  onTestFinished(() => jeeves.services.close());
  return jeeves;
}
