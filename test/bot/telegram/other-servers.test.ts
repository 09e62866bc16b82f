// The bot against servers that are less than Telegram's: old, partial, or behind a proxy.
import { describe, expect, it } from 'vitest';
import { OWNER_ID } from '../../../bot/selftest/stand-ins/telegram.ts';
import { MINUTE, SECOND } from '../../../habitat/core/base/clock.ts';
import { createBot } from './support.ts';

const ok = (result) => Response.json({ ok: true, result });
const page = (status) => new Response('<html>Error</html>', { status });

const ANSWERS_TO_UNKNOWN_METHODS = {
  "the Bot API's 404": () =>
    Response.json({ ok: false, error_code: 404, description: 'Not Found' }, { status: 404 }),
  'a 404 page': () => page(404),
  'a 501 page': () => page(501),
  'a refusal without a code': () => Response.json({ ok: false }),
  'an empty object': () => Response.json({}),
  'a bare true': () => ok(true),
};

/** Knows three methods, never holds a poll, and never forgets an update. */
function bareServer({ unknown = () => page(404), ...methods } = {}) {
  const server = {
    updates: [],
    sent: [],
    calls: [],
    texts: () => server.sent.map(({ text }) => text),
    count: (method) => server.calls.filter((called) => called === method).length,
    push: (update, update_id = server.updates.length + 1) =>
      server.updates.push({ update_id, ...update }),
    send: (text, fields = {}) =>
      server.push({ message: { chat: { id: OWNER_ID }, from: { id: OWNER_ID }, text, ...fields } }),

    async fetch(url, { body }) {
      const method = url.split('/').at(-1);
      const params = typeof body === 'string' ? JSON.parse(body) : {};
      server.calls.push(method);
      if (method === 'sendMessage') server.sent.push(params);
      return (known[method] ?? unknown)(params);
    },
  };
  const known = {
    getMe: () => ok({ id: 1, is_bot: true }),
    getUpdates: ({ offset = 0 }) => ok(server.updates.filter((one) => one.update_id >= offset)),
    sendMessage: () => ok({ message_id: server.sent.length }),
    ...methods,
  };
  return server;
}

async function createBotOn(server, options = {}) {
  const jeeves = await createBot({ server, ...options });
  const wait = async (ms = SECOND) => {
    await jeeves.advance(ms);
    await jeeves.settle();
  };
  return { ...jeeves, wait };
}

describe.each(Object.entries(ANSWERS_TO_UNKNOWN_METHODS))('with %s to the rest', (_, unknown) => {
  it("a card's next version comes as a new message, and holds up nothing", async () => {
    const server = bareServer({ unknown });
    const jeeves = await createBotOn(server);

    await jeeves.post({ text: 'Deploying', card: 'deploy' });
    await jeeves.post({ text: 'Deployed', card: 'deploy' });
    await jeeves.post({ text: 'Next' });

    expect(server.texts()).toEqual(['Deploying', 'Deployed', 'Next']);
  });

  it('a slow answer is one message, and no call is tried again and again', async () => {
    const server = bareServer({ unknown });
    const jeeves = await createBotOn(server);
    jeeves.gemini.script({ text: ['One ', 'two ', 'three'], chunkDelayMs: 2 * SECOND });

    server.send('count');
    await jeeves.advance(SECOND);
    await expect
      .poll(() => jeeves.advance(SECOND).then(server.texts), { interval: 5 })
      .toContain('One two three');
    await jeeves.wait(2 * MINUTE);

    // A refusal without a code does not say that the method is unknown, so a preview is tried.
    expect(server.texts().filter((text) => text.includes('three'))).toEqual(['One two three']);
    expect(server.count('setMyCommands')).toBe(1);
    expect(server.count('deleteMessage')).toBeLessThanOrEqual(1);
  });

  it('a file that cannot be sent is explained, and holds up nothing', async () => {
    const server = bareServer({ unknown });
    const jeeves = await createBotOn(server);

    await jeeves.post({ text: 'Here', file: { name: 'a.txt', content: 'a' } });
    await jeeves.post({ text: 'Next' });

    expect(server.texts()).toEqual([expect.stringMatching(/Here.*could not send a.txt/s), 'Next']);
  });

  it('a file that cannot be fetched is explained', async () => {
    const server = bareServer({ unknown });
    const jeeves = await createBotOn(server);

    server.send(undefined, { document: { file_id: 'f', file_name: 'notes.txt' } });
    await jeeves.wait();

    expect(server.texts()).toEqual([expect.stringContaining('would not give me notes.txt')]);
  });
});

describe('a server that knows three methods', () => {
  it('is left no preview that could not be taken down', async () => {
    const server = bareServer();
    const jeeves = await createBotOn(server);
    jeeves.gemini.script({ text: ['One ', 'two'], chunkDelayMs: 5 * SECOND });

    server.send('count');

    await expect
      .poll(() => jeeves.advance(SECOND).then(server.texts), { interval: 5 })
      .toEqual(['One two']);
  });

  it('has the owner delete a secret', async () => {
    const server = bareServer({ unknown: ANSWERS_TO_UNKNOWN_METHODS["the Bot API's 404"] });
    const jeeves = await createBotOn(server);

    server.send('/secret DEPLOY_KEY a-long-secret-value');
    await jeeves.wait();

    expect(server.texts()).toContainEqual(expect.stringContaining('delete it yourself'));
  });
});

describe('polling', () => {
  it('is paced, and takes each update once, when the server ignores the offset', async () => {
    const server = bareServer({ getUpdates: () => ok(server.updates) });
    const jeeves = await createBotOn(server);

    server.send('hello');
    server.push({ callback_query: { id: '1', from: { id: OWNER_ID }, data: 'old' } });
    await jeeves.wait(10 * SECOND);

    expect(server.texts()).toEqual(['You said: hello']);
    expect(server.count('answerCallbackQuery')).toBe(1);
    expect(server.count('getUpdates')).toBeLessThan(60);
  });

  it('gives no old offset to a server that has restarted and counts from 1 again', async () => {
    const offsets = [];
    const script = [() => ok([{ update_id: 500 }]), () => page(502)];
    const server = bareServer({
      getUpdates: ({ offset }) => (offsets.push(offset), script.shift()?.() ?? ok([])),
    });
    const jeeves = await createBotOn(server);

    await jeeves.wait(2 * SECOND);

    expect(offsets.slice(0, 3)).toEqual([undefined, 501, undefined]);
  });

  it('waits even when it is told to try again in no time', async () => {
    const flood = { ok: false, error_code: 429, parameters: { retry_after: 0 } };
    const server = bareServer({ getUpdates: () => Response.json(flood, { status: 429 }) });
    const jeeves = await createBotOn(server);

    await jeeves.wait(MINUTE);

    expect(server.count('getUpdates')).toBeLessThan(10);
  });

  it("outlasts a proxy's 404 page, which says nothing about the token", async () => {
    let isDown = true;
    const server = bareServer({ getUpdates: () => (isDown ? page(404) : ok(server.updates)) });
    const jeeves = await createBotOn(server);
    await jeeves.wait(MINUTE);

    isDown = false;
    server.send('hello');
    await jeeves.wait(31 * SECOND);

    expect(jeeves.notices[0]).toContain('(HTTP 404). Check TELEGRAM_API_ROOT');
    expect(server.texts()).toEqual(['You said: hello']);
  });
});

describe('a message', () => {
  it('counts though its id and its text were seen before', async () => {
    const server = bareServer();
    const jeeves = await createBotOn(server);

    for (const text of ['hello', 'hello']) {
      server.send(text, { message_id: 1, date: 1 });
      await jeeves.wait();
    }

    expect(server.texts()).toEqual(['You said: hello', 'You said: hello']);
  });

  it("counts though its update's id was seen before as well", async () => {
    const server = bareServer();
    const jeeves = await createBotOn(server);

    for (const text of ['one', 'two']) {
      server.updates.length = 0;
      server.send(text, { message_id: 1, date: 1 });
      await jeeves.wait();
    }

    expect(server.texts()).toEqual(['You said: one', 'You said: two']);
  });

  it('needs no sender in private, and no entities for a mention in a group', async () => {
    const server = bareServer({ getMe: () => ok({ id: 1, username: 'jeeves_bot' }) });
    const jeeves = await createBotOn(server);

    server.send('hello', { from: undefined, chat: { id: OWNER_ID, type: 'private' } });
    server.send('not for the bot', { chat: { id: -1 } });
    server.send('@jeeves_bot /agents', { chat: { id: -2 } });
    await jeeves.wait();

    expect(server.sent.map(({ chat_id }) => chat_id).sort((a, b) => a - b)).toEqual([-2, OWNER_ID]);
  });
});

describe('a reply', () => {
  it.each([true, null, {}])('goes out once when the server answers %j to it', async (result) => {
    const server = bareServer({ sendMessage: () => ok(result) });
    const jeeves = await createBotOn(server);

    await jeeves.post({ text: 'Deploying', card: 'deploy' });
    await jeeves.wait(10 * SECOND);

    expect(server.texts()).toEqual(['Deploying']);
  });

  it("that took an old card's id is not overwritten by that card", async () => {
    const server = bareServer({
      sendMessage: () => ok({ message_id: 1 }),
      editMessageText: () => ok({ message_id: 1 }),
    });
    const jeeves = await createBotOn(server);

    await jeeves.post({ text: 'Deploying', card: 'deploy' });
    await jeeves.post({ text: 'An answer' });
    await jeeves.post({ text: 'Deployed', card: 'deploy' });

    expect(server.texts()).toEqual(['Deploying', 'An answer', 'Deployed']);
  });

  it("is kept through a proxy's 403 page, and its file is explained after a 413 page", async () => {
    const script = [() => page(403)];
    const server = bareServer({
      sendMessage: () => script.shift()?.() ?? ok({ message_id: 1 }),
      sendDocument: () => page(413),
    });
    const jeeves = await createBotOn(server);

    await jeeves.post({ text: 'Kept' });
    await jeeves.post({ text: '', file: { name: 'a.txt', content: 'a' } });
    await jeeves.wait();

    expect(server.texts()).toEqual(['Kept', '↻ Kept', expect.stringContaining('(HTTP 413)')]);
  });
});
