import { describe, expect, it } from 'vitest';
import { createJeeves } from '../../support/habitat.ts';

describe('current_time', () => {
  it("tells the time in the owner's zone, or in the one that is asked for", async () => {
    const jeeves = await createJeeves({ config: { timezone: 'Asia/Tokyo' } });

    expect(await jeeves.tool('current_time', {})).toEqual({
      iso: '2030-01-07T09:00:00.000Z',
      locale: expect.stringMatching(/^Monday,? 7 January 2030 at 18:00:00/),
      date: '2030-01-07',
      timezone: 'Asia/Tokyo',
    });
    expect(await jeeves.tool('current_time', { timezone: 'Pacific/Honolulu' })).toMatchObject({
      date: '2030-01-06',
    });
  });

  it('refuses a zone that does not exist, and gives an example', async () => {
    const jeeves = await createJeeves();

    expect(await jeeves.tool('current_time', { timezone: 'Mars' })).toEqual({
      error: 'INVALID_INPUT',
      message: expect.stringContaining('Europe/London'),
    });
  });
});
