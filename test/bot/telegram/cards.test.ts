import { describe, expect, it } from 'vitest';
import { SECOND } from '../../../habitat/core/base/clock.ts';
import { createBot, PNG } from './support.ts';

const buttons = [[{ label: 'Help', command: '/help' }]];
const chart = (bytes) => ({ name: 'chart.png', base64: bytes.toString('base64') });

describe('a reply', () => {
  it('can be silent', async () => {
    const jeeves = await createBot();

    await jeeves.post([{ text: 'Hush', isSilent: true }, { text: 'Ding' }]);

    expect(jeeves.owner.replies.map(({ silent }) => Boolean(silent))).toEqual([true, false]);
  });

  it('shows a picture from memory as a photo with a caption, even after a restart', async () => {
    const jeeves = await createBot();
    // In base64, these bytes look like a key that would be masked in a text.
    const bytes = Buffer.concat([PNG, Buffer.from('AA+AKIAIOSFODNN7EXAMPLQ+AAA', 'base64')]);
    jeeves.telegram.fail({ kind: 'offline', method: 'sendPhoto' });

    await jeeves.post({ text: 'Errors today', file: chart(bytes), buttons });
    await jeeves.restart();

    expect(jeeves.owner.replies).toMatchObject([
      { text: 'Errors today', file: { kind: 'photo', bytes }, buttons: [[{ text: 'Help' }]] },
    ]);
  });
});

describe('a card', () => {
  it('has its picture replaced along with its text', async () => {
    const jeeves = await createBot();
    const bytes = Buffer.concat([PNG, PNG]);

    await jeeves.post({ card: 'chart', text: 'Today', file: chart(PNG) });
    await jeeves.post({ card: 'chart', text: 'This week', file: chart(bytes) });

    expect(jeeves.owner.replies).toMatchObject([{ text: 'This week', file: { bytes } }]);
  });

  it('is pinned once however often it is edited, and can be unpinned', async () => {
    const jeeves = await createBot();

    await jeeves.post({ card: 'board', text: 'One', isPinned: true });
    await jeeves.restart();
    await jeeves.post({ card: 'board', text: 'Two', isPinned: true });
    await jeeves.settle();
    expect(jeeves.owner.replies).toMatchObject([{ text: 'Two', pinned: true }]);
    expect(jeeves.telegram.callsTo('pinChatMessage')).toMatchObject([
      { params: { disable_notification: true } },
    ]);

    await jeeves.post({ card: 'board', text: 'Off', isPinned: false });
    expect(jeeves.owner.replies).toMatchObject([{ text: 'Off', pinned: false }]);
  });

  it('stands where the bot may not pin', async () => {
    const jeeves = await createBot();
    jeeves.telegram.fail({ kind: 'refuse', method: 'pinChatMessage', times: Infinity });

    await jeeves.post([{ card: 'board', text: 'One', isPinned: true }, { text: 'Next' }]);

    expect(jeeves.owner.texts).toEqual(['One', 'Next']);
  });

  it('that is posted anew sounds once, and takes the buttons, the pin and later edits', async () => {
    const jeeves = await createBot();
    await jeeves.post({ card: 'fix', text: 'Working', buttons, isPinned: true });
    jeeves.telegram.fail({ kind: 'offline', method: 'editMessageReplyMarkup' });

    await jeeves.post({ card: 'fix', text: 'Proven', buttons, postsAnew: true });
    await jeeves.restart();
    await jeeves.post({ card: 'fix', text: 'Shipped', buttons });
    await jeeves.advance(5 * SECOND);

    expect(jeeves.owner.replies).toMatchObject([
      { text: 'Working', buttons: [], pinned: false },
      { text: 'Shipped', buttons: [[{ text: 'Help' }]], pinned: true, silent: undefined },
    ]);
  });
});
