import { setImmediate as nextTick } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { HOUR, MINUTE, SECOND } from '../../../habitat/core/base/clock.ts';
import { tryLock } from '../../../habitat/core/base/locks.ts';
import { CHAT, createJeeves } from '../../support/habitat.ts';

const said = (jeeves) => jeeves.replies.map(({ text }) => text);

/** Lets time pass, a little at a time, until Jeeves has said this. */
async function passUntil(jeeves, text, { step, atMost }) {
  const end = jeeves.clock.monotonic() + atMost;
  await vi.waitFor(
    async () => {
      if (jeeves.clock.monotonic() < end) await jeeves.clock.advance(step);
      expect(said(jeeves)).toContain(text);
    },
    { timeout: 10_000, interval: 10 },
  );
}

describe('a date that steps back an hour', () => {
  it('does not keep a held message waiting', async () => {
    const jeeves = await createJeeves();
    jeeves.gemini.script('Noted.');
    jeeves.send('the first half of a paste', { holdMs: SECOND });
    await nextTick();

    jeeves.clock.shiftDate(-HOUR);
    await passUntil(jeeves, 'Noted.', { step: SECOND, atMost: SECOND });
  });

  it('does not keep the messages in line waiting, and they still join the turn', async () => {
    const jeeves = await createJeeves();
    jeeves.gemini.script('Both noted.');
    jeeves.send('one');
    jeeves.send('two');
    jeeves.clock.shiftDate(-HOUR);

    await vi.waitFor(() => expect(said(jeeves)).toEqual(['Both noted.']), 10_000);
    expect(jeeves.gemini.requests[0].historyText).toBe('one\ntwo');
  });

  it('lets an approved turn go on', async () => {
    const config = { agents: [{ id: 'api', projectPath: 'api' }] };
    const jeeves = await createJeeves({ config, files: { 'api/a.txt': 'old' } });
    const write = callTool('write_file', { agentId: 'api', path: 'a.txt', content: 'new' });
    jeeves.gemini.script(write, 'Written.');
    await jeeves.say('change it');

    jeeves.clock.shiftDate(-HOUR);
    expect((await jeeves.tap('Approve')).at(-1).text).toBe('Written.');
  });

  it('delays neither a retry, nor the word that there is a wait', async () => {
    const jeeves = await createJeeves();
    const limited = { error: 'rate-limit', retrySeconds: 30 };
    jeeves.gemini.script(() => (jeeves.clock.shiftDate(-HOUR), limited), 'At last.');
    jeeves.send('hi');

    await passUntil(jeeves, 'At last.', { step: 2 * SECOND, atMost: 30 * MINUTE });
    expect(said(jeeves)[0]).toContain('try again in 30 s');
  });

  it('does not hide that the model has gone silent', async () => {
    const jeeves = await createJeeves();
    jeeves.gemini.script({ text: 'Well', cut: 'stall' }, 'At last.');
    jeeves.send('hi');
    await vi.waitFor(() => expect(jeeves.events.some(({ text }) => text)).toBe(true), 10_000);

    jeeves.clock.shiftDate(-HOUR);
    await passUntil(jeeves, 'At last.', { step: 10 * SECOND, atMost: 30 * MINUTE });
  });

  it('does not stop the sweep for what another process has left in the outbox', async () => {
    const jeeves = await createJeeves();
    await jeeves.clock.advance(MINUTE);
    const reply = { text: 'From elsewhere.' };
    jeeves.services.conversations.outbox.add({ channel: 'telegram', conversation: CHAT, reply });

    jeeves.clock.shiftDate(-HOUR);
    await jeeves.clock.advance(5 * SECOND);
    expect(said(jeeves)).toEqual(['From elsewhere.']);
  });

  it('does not stop background work from being taken over, or from pruning', async () => {
    const feature = { start: vi.fn(), prune: vi.fn() };
    const { clock, services } = await createJeeves({ features: [feature] });
    const release = tryLock(services.workspace.lockPath('background'));
    services.startBackground();
    expect(feature.start).not.toHaveBeenCalled();

    release();
    clock.shiftDate(-HOUR);
    await clock.advance(5 * SECOND);
    expect(feature.start).toHaveBeenCalledOnce();

    clock.shiftDate(-HOUR);
    await clock.advance(10 * MINUTE);
    expect(feature.prune).toHaveBeenCalledOnce();
  });
});
