import { truncateSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../habitat/core/base/clock.ts';
import { createBot, GROUP, PNG } from './support.ts';

const THREE_PARTS = ['a', 'b', 'c'].map((letter) => letter.repeat(4000));

describe('a reply', () => {
  it('goes out at once as a single send, formatted and without a link preview', async () => {
    const jeeves = await createBot();
    jeeves.gemini.script('**Up.** See https://example.com/?a_b=1');
    const before = jeeves.telegram.calls.length;

    await jeeves.say('status?');

    const calls = jeeves.telegram.calls.slice(before).map(({ method }) => method);
    expect(calls.filter((method) => method !== 'getUpdates')).toEqual(['sendMessage']);
    expect(jeeves.owner.replies).toMatchObject([
      {
        text: 'Up. See https://example.com/?a_b=1',
        entities: [{ type: 'bold', offset: 0, length: 3 }],
        showsLinkPreview: false,
      },
    ]);
  });

  it('in parts makes one sound, and has its buttons at the end', async () => {
    const jeeves = await createBot();

    await jeeves.post({
      text: THREE_PARTS.join('\n'),
      buttons: [[{ label: 'Help', command: '/help' }]],
    });

    expect(
      jeeves.owner.replies.map(({ silent, buttons }) => [Boolean(silent), buttons.length]),
    ).toEqual([
      [false, 0],
      [true, 0],
      [true, 1],
    ]);
  });

  it('waits as long as a flood limit says, and goes on at the part where it was', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'flood', skip: 1, retryAfter: 2 });

    await jeeves.post({ text: THREE_PARTS.join('\n') });
    await jeeves.post({ text: 'Next' });
    await jeeves.advance(1999);
    expect(jeeves.owner.texts).toEqual([THREE_PARTS[0]]);
    await jeeves.advance(1);

    expect(jeeves.owner.texts).toEqual([...THREE_PARTS, 'Next']);
  });

  it("keeps its place in a burst that passes Telegram's rate limit", async () => {
    const jeeves = await createBot({ rateLimits: true });
    const texts = Array.from({ length: 40 }, (_, n) => `Reply ${n}`);

    for (const text of texts) jeeves.services.conversations.post('telegram-1001', { text });
    await jeeves.advance(MINUTE);

    expect(jeeves.owner.texts).toEqual(texts);
  });

  it('outlasts ten minutes of server errors, with a pause that grows to 8 s', async () => {
    const jeeves = await createBot();
    const mend = jeeves.telegram.fail({ kind: 'server', times: Infinity });

    await jeeves.post({ text: 'Late' });
    await jeeves.advance(10 * MINUTE);
    const times = jeeves.telegram.callsTo('sendMessage').map(({ at }) => at);
    mend();
    await jeeves.advance(30 * SECOND);

    const pauses = times.slice(1, 8).map((at, index) => (at - times[index]) / SECOND);
    expect(pauses).toEqual([1, 2, 4, 8, 8, 8, 8]);
    expect(jeeves.owner.texts).toEqual(['↻ Late']);
  });

  it('is marked as a possible repeat when the connection broke after the send', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'drop-after' });
    jeeves.telegram.fail({ kind: 'flood' });

    await jeeves.post({ text: '**Done**' });
    await jeeves.post({ text: 'Next' });
    await jeeves.advance(5 * SECOND);

    expect(jeeves.owner.texts).toEqual(['Done', '↻ Done', 'Next']);
    expect(jeeves.owner.replies[1].entities).toEqual([{ type: 'bold', offset: 2, length: 4 }]);
  });

  it('has no mark when no connection was made', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'offline', times: 2 });

    await jeeves.post({ text: 'Once' });
    await jeeves.advance(5 * SECOND);

    expect(jeeves.owner.texts).toEqual(['Once']);
  });

  it('that hangs holds up no other chat, and is sent again', async () => {
    const jeeves = await createBot();
    const group = jeeves.telegram.person({ group: GROUP });
    jeeves.telegram.fail({ kind: 'hang', chat: 1001 });

    jeeves.services.conversations.post('telegram-1001', { text: 'Stuck' });
    jeeves.services.conversations.post(`telegram-${GROUP}`, { text: 'Free' });
    await expect.poll(() => group.texts).toEqual(['Free']);
    await jeeves.clock.advance(35 * SECOND);

    await expect.poll(() => jeeves.owner.texts).toEqual(['↻ Stuck']);
  });

  it('to a chat that removed the bot is given up, and the owner is told once', async () => {
    const jeeves = await createBot();
    jeeves.telegram.block(GROUP);

    await jeeves.post({ text: 'One' }, GROUP);
    await jeeves.post({ text: 'Two' }, GROUP);

    expect(jeeves.services.conversations.outbox.status()).toMatchObject({ waiting: 0, failed: 2 });
    expect(jeeves.owner.texts).toEqual([
      expect.stringMatching(/cannot write to chat -500.*kicked/),
    ]);
  });

  it('is sent as plain text, with its links spelled out, when Telegram refuses the markup', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'refuse', description: "can't parse entities" });

    await jeeves.post({ text: '**See** [this](https://example.com/a)' });

    expect(jeeves.owner.replies).toMatchObject([
      { text: 'See this\nhttps://example.com/a', entities: [] },
    ]);
  });

  it('that Telegram refuses in every form is explained, and blocks nothing', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'refuse', description: 'SOMETHING_NEW', times: 2 });

    await jeeves.post({ text: 'Odd' });
    await jeeves.post({ text: 'Next' });

    expect(jeeves.owner.texts).toEqual([
      expect.stringMatching(/could not send.*SOMETHING_NEW/),
      'Next',
    ]);
  });
});

describe('after a kill', () => {
  it('a stored reply is delivered, with no second model call', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'flood', retryAfter: 60 });
    await jeeves.say('hello');

    await jeeves.restart();

    expect(jeeves.owner.texts).toEqual(['You said: hello']);
    expect(jeeves.gemini.requests).toHaveLength(1);
  });

  it('only the part that was in flight is repeated', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'hang', skip: 1 });
    jeeves.services.conversations.post('telegram-1001', { text: THREE_PARTS.join('\n') });
    await expect.poll(() => jeeves.telegram.callsTo('sendMessage')).toHaveLength(2);

    await jeeves.restart();

    expect(jeeves.owner.texts).toEqual([THREE_PARTS[0], `↻ ${THREE_PARTS[1]}`, THREE_PARTS[2]]);
  });
});

describe('a clean stop', () => {
  it('waits three seconds at most for a send that hangs', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'hang' });
    jeeves.services.conversations.post('telegram-1001', { text: 'Stuck' });
    await expect.poll(() => jeeves.telegram.callsTo('sendMessage')).toHaveLength(1);

    const stopped = jeeves.bot.stop();
    await jeeves.turn();
    await jeeves.clock.advance(3 * SECOND);

    await expect(stopped).resolves.toBeUndefined();
    expect(jeeves.telegram.state.updates.isPolling).toBe(false);
  });
});

describe('a file', () => {
  it('goes as a document, with short text as its caption', async () => {
    const jeeves = await createBot();

    await jeeves.post({ text: '**Here**', file: { name: 'a "b";\n.txt', content: 'héllo' } });

    const [{ text, file }] = jeeves.owner.replies;
    expect([text, file.kind, file.name]).toEqual(['Here', 'document', 'a _b___.txt']);
    expect(Buffer.from(file.bytes).toString()).toBe('héllo');
  });

  it('goes as a photo when it is a picture, and as a document when Telegram cannot show it', async () => {
    const jeeves = await createBot();

    await jeeves.post({ text: '', file: { name: 'ok.png', path: jeeves.write('ok.png', PNG) } });
    await jeeves.post({ text: '', file: { name: 'bad.png', content: 'no picture' } });

    expect(jeeves.owner.replies.map(({ file }) => file.kind)).toEqual(['photo', 'document']);
    expect(jeeves.telegram.refusals.splice(0)).toHaveLength(1);
  });

  it('that is gone, empty or too large is explained', async () => {
    const jeeves = await createBot();
    const huge = jeeves.write('huge.bin', '');
    truncateSync(huge, 60 * 1024 * 1024);

    await jeeves.post({ text: 'Here', file: { name: 'gone.txt', path: `${huge}.gone` } });
    await jeeves.post({ text: '', file: { name: 'empty.txt', content: '' } });
    await jeeves.post({ text: '', file: { name: 'huge.bin', path: huge } });

    expect(jeeves.owner.texts).toEqual([
      'Here\n\nI could not send gone.txt: it is no longer there.',
      'I could not send empty.txt: it is empty.',
      'I could not send huge.bin: it has 60 MB, and Telegram takes up to 50 MB.',
    ]);
  });

  it('carries a very long answer', async () => {
    const jeeves = await createBot();
    const essay = 'A sentence of the essay.\n'.repeat(1000).trim();
    jeeves.gemini.script(essay);

    await jeeves.say('tell me all');

    expect(jeeves.owner.replies.map(({ file }) => Buffer.from(file.bytes).toString())).toEqual([
      essay,
    ]);
  });
});
