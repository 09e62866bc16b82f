import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../habitat/core/base/clock.ts';
import { BUG, createOnCall, DEAD, FAILED_REQUEST, labelsOf, well } from './support.ts';

const GUEST = { conversation: 'telegram-2', sender: { id: '2', isOwner: false } };
const fixable = () => ({
  name: 'pushed',
  describe: ({ id }) => ({ buttons: [{ label: 'Fix', command: `/fix api #${id}` }] }),
});

describe('Resolve', () => {
  it('closes the whole card, and a return is a regression that alerts at once', async () => {
    const { report, watch, jeeves } = await createOnCall({ sources: [fixable] });
    await report(BUG, FAILED_REQUEST);
    const card = (await jeeves.tap('Resolve')).at(-1);
    expect(card.text).toMatch(/^🟢[^]*Resolved 7 Jan/);
    expect(labelsOf(card)).not.toContain('Fix');
    expect(watch.open()).toEqual([]);

    await watch.pass(20 * SECOND);
    await report(BUG, FAILED_REQUEST);
    expect(watch.messages().slice(1)).toEqual([expect.stringMatching(/^🔴[^]*A regression: #1/)]);
  });

  it('takes an error that was only read late for no regression', async () => {
    const { report, watch, jeeves } = await createOnCall();
    const before = jeeves.clock.now();
    await report(BUG);
    await watch.pass();
    await jeeves.tap('Resolve');
    await report({ ...BUG, firstAt: before, lastAt: before });

    expect(watch.open()).toEqual([]);
  });

  it('ends a mute, so that the regression is heard', async () => {
    const { report, watch, jeeves } = await createOnCall();
    await report(BUG);
    await jeeves.tap('Mute');
    expect(await jeeves.ask('/resolve #1')).toContain('alert you if it comes again');
    await report(BUG);

    expect(watch.messages().at(-1)).toContain('A regression');
  });

  it('does not make a state well that still fails', async () => {
    const { report, watch, jeeves, incidents } = await createOnCall();
    await report(DEAD);
    await jeeves.say('/resolve 1');
    expect(incidents.availability('api').state).toBe('unknown');

    await report(DEAD);
    expect(watch.messages().at(-1)).toMatch(/^🔴.*The app is down.*#2/);
  });

  it("is the owner's, and says what is wrong with a number", async () => {
    const { report, watch, jeeves } = await createOnCall();
    await report(BUG);

    expect(await jeeves.ask('/resolve 1', GUEST)).toContain('owner');
    expect(await jeeves.ask('/resolve 9')).toContain('no incident #9');
    expect(await jeeves.ask('/resolve')).toContain('Give the number');
    expect(watch.open()).toHaveLength(1);

    await jeeves.say('/resolve 1');
    expect(await jeeves.ask('/resolve 1')).toContain('already over');
  });
});

describe('a mute', () => {
  it('holds at the pace that the owner knew, and is broken by a spike', async () => {
    const { report, watch, jeeves } = await createOnCall();
    await report({ ...BUG, count: 30 });
    await jeeves.tap('Mute');
    await watch.skip(5 * HOUR);
    await report({ ...BUG, count: 60 });
    expect(watch.messages()).toEqual([expect.stringMatching(/^🔕/)]);

    await watch.skip(MINUTE);
    await report({ ...BUG, count: 400 });
    expect(watch.messages().at(-1)).toMatch(/^🔴[^]*It was muted, but now comes far more often/);
  });
});

describe('a recovered card', () => {
  it('is in the past tense, without Fix', async () => {
    const { report, jeeves } = await createOnCall({ sources: [fixable] });
    await report(DEAD);
    expect(labelsOf(jeeves.replies[0])).toContain('Fix');

    await report(well(DEAD));
    expect(jeeves.replies[1].text).toMatch(/^🟢 \*\*api: The app was down/);
    expect(labelsOf(jeeves.replies[1])).not.toContain('Fix');
  });
});

describe('Diagnose', () => {
  it('is shown the whole outage and the timeline, and its answer is kept for a fix', async () => {
    const { report, jeeves, incidents } = await createOnCall();
    jeeves.services.timeline.record({ subject: BUG.subject, kind: 'command', text: 'Ran migrate' });
    await report(BUG, FAILED_REQUEST);
    jeeves.gemini.script('The migration dropped a column.');
    await jeeves.tap('Diagnose');

    const asked = JSON.stringify(jeeves.gemini.requests);
    expect(asked).toContain('Ran migrate');
    expect(asked).toContain('#2 GET /pay failed with 500');
    expect(incidents.get(1).details.diagnosis).toBe('The migration dropped a column.');
  });
});
