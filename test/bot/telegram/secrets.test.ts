import { describe, expect, it } from 'vitest';
import { createBot, GROUP } from './support.ts';

const VALUE = 'swordfish-4711';

function traces(jeeves) {
  return JSON.stringify([jeeves.owner.screen(200), jeeves.inbox(), jeeves.gemini.requests]);
}

describe('a secret as people type it', () => {
  it.each([
    `/secret KEY “${VALUE}”`,
    `/secret KEY ‘${VALUE}’.`,
    `/secret KEY=„${VALUE}“`,
    `/secret set KEY ${VALUE}`,
    `/secrets set KEY ${VALUE}`,
    `/Secret export KEY="${VALUE}" # production`,
    `/secret: KEY: ${VALUE}`,
    `\u200e/secret@jeeves_test_bot\u00a0KEY\u00a0${VALUE}\u200b`,
  ])('is stored and deleted from %j', async (text) => {
    const jeeves = await createBot();

    await jeeves.say(text);

    expect(jeeves.services.workspace.secrets.all()).toEqual({ KEY: VALUE });
    expect(traces(jeeves)).not.toContain(VALUE);
  });

  it.each([
    [`/secrte KEY ${VALUE}`, 'Did you mean /secret?'],
    [`/scret KEY ${VALUE}`, 'Did you mean /secret?'],
    [`/setsecret KEY ${VALUE}`, 'Did you mean /secret?'],
    [`/secretKEY=${VALUE}`, 'Did you mean /secret?'],
    [`/ secret KEY ${VALUE}`, 'Did you mean /secret?'],
    [`/secret set ${VALUE}`, 'Nothing was stored'],
    [`/secret remove ${VALUE}`, 'no such secret'],
    [`/secret KEY a—${VALUE}`, 'a long dash'],
  ])('is deleted and not stored from %j', async (text, why) => {
    const jeeves = await createBot();

    expect(await jeeves.say(text)).toEqual([expect.stringContaining(why)]);

    expect(jeeves.services.workspace.secrets.all()).toEqual({});
    expect(traces(jeeves)).not.toContain(VALUE);
  });

  it('can be several lines of a .env file, which are listed and removed by name', async () => {
    const jeeves = await createBot();

    await jeeves.say(`/secret\n# Keys\nexport A=${VALUE}\n\nB='{"id": 1}'\nC=x==`);
    await jeeves.say('/secrets remove C');

    expect(jeeves.services.workspace.secrets.all()).toEqual({ A: VALUE, B: '{"id": 1}' });
    expect(await jeeves.say('/secrets list')).toEqual([expect.stringContaining('Secrets: A, B.')]);
  });

  it("is deleted when it is a guest's, or a forward", async () => {
    const jeeves = await createBot();
    const guest = jeeves.telegram.person({ user: 2002 });
    await jeeves.say('/allow 2002');

    expect(await jeeves.say(`/secrets set KEY ${VALUE}`, guest)).toEqual([
      'Only the owner can do that.',
    ]);
    jeeves.owner.forward(`/secret KEY ${VALUE}`);
    await jeeves.settle();

    expect(guest.screen(200) + traces(jeeves)).not.toContain(VALUE);
    expect(jeeves.services.workspace.secrets.all()).toEqual({});
  });

  it('is pointed out in a group where it cannot be deleted, and left out of a reply', async () => {
    const jeeves = await createBot();
    const owner = jeeves.telegram.person({ group: GROUP });

    const said = await jeeves.say(`/secrets set KEY ${VALUE}`, owner);
    owner.reply(owner.messages[0], '@jeeves_test_bot did you get this?');
    await jeeves.settle();

    expect(said.join('\n')).toMatch(/private chat.*delete it yourself/s);
    expect(jeeves.gemini.requests).toHaveLength(1);
    expect(traces(jeeves)).not.toContain(VALUE);
    expect(jeeves.telegram.refusals.splice(0)).toHaveLength(1);
  });
});
