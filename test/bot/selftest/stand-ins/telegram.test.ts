import { describe, expect, it } from 'vitest';
import { OWNER_ID, TelegramStandIn } from '../../../../bot/selftest/stand-ins/telegram.ts';
import { FakeClock } from '../../../support/fake-clock.ts';

const GROUP = -5;

function createTelegram() {
  const telegram = new TelegramStandIn({ clock: new FakeClock() });
  telegram.person({ group: GROUP });
  const call = async (method, params = {}) => {
    const body = JSON.stringify({ chat_id: OWNER_ID, text: 'abcd', ...params });
    const url = `http://telegram.invalid/bot${telegram.token}/${method}`;
    return (await telegram.fetch(url, { method: 'POST', body })).json();
  };
  return { telegram, owner: telegram.person(), call };
}

const whole = (...types) => ({ entities: types.map((type) => ({ type, offset: 0, length: 4 })) });
const keyboard = (data) => ({ inline_keyboard: [[{ text: 'Go', callback_data: data }]] });

describe('the Telegram stand-in', () => {
  it.each([
    ['text past 4096 code points', 'sendMessage', { text: 'x'.repeat(4097) }, 'too long'],
    ['blank text', 'sendMessage', { text: ' \n' }, 'empty'],
    ['half a surrogate pair', 'sendMessage', { text: '\ud83d' }, 'UTF-8'],
    ['an entity past the end', 'sendMessage', { text: 'a', ...whole('bold') }, 'out of range'],
    ['styled code', 'sendMessage', whole('bold', 'code'), 'code combined'],
    ['nested quotes', 'sendMessage', whole('blockquote', 'blockquote'), 'nested quotes'],
    ['101 entities', 'sendMessage', whole(...Array(101).fill('bold')), 'ENTITIES_TOO_LONG'],
    ['an unknown tag', 'sendMessage', { text: '<p>a</p>', parse_mode: 'HTML' }, 'unsupported'],
    [
      '65 bytes of button data',
      'sendMessage',
      { reply_markup: keyboard('x'.repeat(65)) },
      'BUTTON_DATA',
    ],
    ['the id of the General topic', 'sendMessage', { message_thread_id: 1 }, 'thread not found'],
    ['a chat that never wrote', 'sendMessage', { chat_id: 9 }, 'chat not found'],
    ['a draft in a group', 'sendMessageDraft', { chat_id: GROUP, draft_id: 1 }, 'PEER_INVALID'],
    ['a draft without an id', 'sendMessageDraft', { draft_id: 0 }, 'ID_INVALID'],
    ['an edit of nothing', 'editMessageText', { message_id: 7 }, 'not found'],
  ])('refuses %s', async (_what, method, params, reason) => {
    const { telegram, call } = createTelegram();

    expect(await call(method, params)).toMatchObject({ ok: false, error_code: 400 });
    expect(telegram.refusals).toEqual([expect.stringContaining(reason)]);
  });

  it('takes 4096 code points, whatever their length in UTF-16', async () => {
    const { call } = createTelegram();

    expect(await call('sendMessage', { text: '😀'.repeat(4096) })).toMatchObject({ ok: true });
  });

  it('answers 429 past a burst of ten messages in a chat', async () => {
    const { call } = createTelegram();
    for (let sent = 0; sent < 10; sent++) await call('sendMessage', { chat_id: GROUP });

    expect(await call('sendMessage', { chat_id: GROUP })).toMatchObject({
      error_code: 429,
      parameters: { retry_after: 1 },
    });
  });

  it('offers an update until a later offset confirms it, and lets one poller wait', async () => {
    const { telegram, owner, call } = createTelegram();
    owner.send('hello');
    const offset = owner.lastUpdate.update_id + 1;

    expect((await call('getUpdates')).result).toHaveLength(1);
    expect((await call('getUpdates')).result).toHaveLength(1);
    const waiting = call('getUpdates', { offset, timeout: 30 });
    await expect.poll(() => telegram.state.updates.isPolling).toBe(true);

    expect((await call('getUpdates')).result).toEqual([]);
    expect(await waiting).toMatchObject({ error_code: 409 });
  });
});
