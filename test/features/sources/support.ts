import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { Watches } from '../../../habitat/features/sources/watches.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createJeeves } from '../../support/habitat.ts';

/** A project `api` whose watch has had its first look. Time passes only through `pass`. */
export async function createWatch({
  project = {},
  logs = { 'logs/app.log': 'INFO started\n' } as Record<string, string | Uint8Array>,
  folder = temporaryFolder(logs),
  sources = [],
  ...options
} = {}) {
  const entry = { id: 'api', projectPath: folder, logPatterns: ['logs/*.log'], watch: true };
  const config = { timezone: 'UTC', agents: [{ ...entry, ...project }] };
  const jeeves = await createJeeves({ config, ...options });
  let watches: Watches;

  async function settle() {
    await nextTick();
    await watches.idle();
    await jeeves.services.incidents.announcer.idle();
  }

  async function start() {
    const { incidents } = jeeves.services;
    incidents.register(...sources.map((make) => make(jeeves.services)));
    incidents.start();
    watches = new Watches(jeeves.services);
    watches.start();
    await jeeves.clock.advance(0, settle);
  }

  const watch = {
    jeeves,
    path: (name = 'logs/app.log') => join(folder, name),

    write(text: string | Uint8Array, name?: string) {
      mkdirSync(dirname(watch.path(name)), { recursive: true });
      appendFileSync(watch.path(name), text);
    },

    /** Two seconds are as long as an error may wait. */
    pass: (ms = 2000) => jeeves.clock.advance(ms, settle),

    /** The same as `pass`, without each second in between. */
    async skip(ms: number) {
      jeeves.clock.jump(ms);
      await watch.pass(5000);
    },

    async log(text: string | Uint8Array, name?: string) {
      watch.write(text, name);
      await watch.pass();
    },

    /** Stops Jeeves, does something behind its back, and starts it again. */
    async whileDown(act: () => unknown) {
      await watches.stop();
      await act();
      await jeeves.restart();
      await start();
    },

    /** The chat as it looks now: each card once, as last edited. */
    messages: () => [
      ...new Map(jeeves.replies.map((reply) => [reply.card ?? reply, reply.text])).values(),
    ],

    /** What is open, oldest first, as "count title". */
    open: () =>
      jeeves.services.incidents
        .open()
        .reverse()
        .map(({ count, title }) => `${count} ${title}`),
  };

  await start();
  onTestFinished(() => watches.stop());
  await watch.pass(3000);
  return watch;
}

/** A word of letters alone, which no mask takes for a value. */
export function wordFor(number: number) {
  return `${number}o`.replace(/\d/g, (digit) => 'ghjkpqvwxz'[digit]);
}
