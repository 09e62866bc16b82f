import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../habitat/core/base/clock.ts';
import { damagePage } from '../../support/damage.ts';
import { createBot, HEARTBEAT_URL } from './support.ts';

async function start(env) {
  const jeeves = await createBot({ config: { heartbeatUrl: HEARTBEAT_URL }, env });
  if (env) await jeeves.say(`/start ${(await jeeves.bot.ready).pairingLink.split('=')[1]}`);
  await jeeves.advance(MINUTE);
  const { database } = jeeves.services;

  /** Lets minutes pass, and gives what the owner and the heartbeat's monitor heard in them. */
  async function wait(minutes) {
    const [texts, beats] = [jeeves.owner.texts.length, jeeves.heartbeats.length];
    await jeeves.advance(minutes * MINUTE);
    return { texts: jeeves.owner.texts.slice(texts), beats: jeeves.heartbeats.length - beats };
  }

  function fillDisk() {
    database.get('PRAGMA max_page_count = 1');
    const fill = () => {
      for (let n = 0; n < 100; n++) database.saveSetting(randomUUID(), 'x'.repeat(100_000));
    };
    expect(fill).toThrow(/is full/);
  }
  const makeRoom = () => database.get('PRAGMA max_page_count = 1000000');
  return { jeeves, path: database.path, wait, fillDisk, makeRoom };
}

const alarm = (cause) => [expect.stringMatching(new RegExp(`not count on my alerts.*${cause}`))];
const PAIRED = { TELEGRAM_ALLOWED_USERS: undefined };

describe('a full disk', () => {
  it('is told once, stops the heartbeat, and is told again when there is room', async () => {
    const { wait, fillDisk, makeRoom } = await start();

    fillDisk();
    expect((await wait(1)).texts).toEqual(alarm('is full. Free some space'));
    expect(await wait(10)).toEqual({ texts: [], beats: 0 });

    makeRoom();
    expect((await wait(2)).texts).toEqual([expect.stringContaining('back on watch')]);
    expect(await wait(10)).toEqual({ texts: [], beats: 10 });
  });

  it('is told as soon as Telegram can be reached', async () => {
    const { jeeves, wait, fillDisk } = await start();
    const mend = jeeves.telegram.fail({ kind: 'offline', method: 'sendMessage', times: Infinity });
    fillDisk();
    await wait(2);

    mend();

    expect((await wait(2)).texts).toEqual(alarm('is full'));
  });

  it('is one fault while it comes and goes, and a restart does not forget it', async () => {
    const { jeeves, wait, fillDisk, makeRoom } = await start();
    for (let times = 0; times < 3; times++) {
      fillDisk();
      await wait(0.5);
      makeRoom();
      await wait(0.5);
    }
    expect(jeeves.owner.texts).toEqual(alarm('is full'));

    await jeeves.restart();

    expect((await wait(3)).texts).toEqual([expect.stringContaining('back on watch')]);
  });
});

describe('a damaged page', () => {
  it.each(['outbox', 'telegram_users', 'settings', 'inbox_joined', 'calls'])(
    'of %s is told once to an owner whom only the database names, and stops the heartbeat',
    async (name) => {
      const { path, wait } = await start(PAIRED);

      damagePage(path, name);

      expect((await wait(6)).texts).toEqual(alarm('is damaged. Stop Jeeves and restore'));
      expect(await wait(10)).toEqual({ texts: [], beats: 0 });
    },
  );

  it('leaves a message with Telegram, and does not skip it', async () => {
    const { jeeves, path, wait } = await start();
    damagePage(path, 'sqlite_autoindex_inbox_1');

    jeeves.owner.send('hello');
    await wait(5);

    expect(jeeves.telegram.state.updates.pending).toHaveLength(1);
  });
});

describe('a deleted file', () => {
  it.each(['', '-wal'])('jeeves.db%s is told once, and stops the heartbeat', async (suffix) => {
    const { path, wait } = await start();

    rmSync(path + suffix);

    expect((await wait(1)).texts).toEqual(alarm('has been deleted'));
    expect(await wait(10)).toEqual({ texts: [], beats: 0 });
  });

  it('is told after the next start too, with the need to pair again', async () => {
    const { jeeves, path, wait } = await start(PAIRED);
    rmSync(path);

    await jeeves.restart();

    expect((await wait(3)).texts).toEqual([expect.stringMatching(/an empty one.*pairing link/)]);
    await jeeves.restart();
    expect((await wait(3)).texts).toEqual([]);
  });
});
