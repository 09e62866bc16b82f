import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectShape, expectText } from '../../expect.ts';
import { SHOP } from '../../fixture.ts';
import type { Scene } from './scene.ts';

const NEW_ERROR = 'Basket total is wrong';

export async function checkWatches({ suite, shop, bot: { owner }, model }: Scene): Promise<void> {
  await suite.check('fifty repeats of a new error are one card, at no cost in tokens', async () => {
    model.play();
    await owner.say(`/watch ${SHOP.id}`, 'Watching');

    const lines = Array.from(
      { length: 50 },
      (_, order) => `${new Date().toISOString()} ERROR ${NEW_ERROR} for order ${order}\n`,
    );
    const log = (): void => appendFileSync(join(shop.path, SHOP.logFile), lines.join(''));
    expectText((await owner.after(log, '50 times')).text, NEW_ERROR, SHOP.lastCommit);
    expectShape(
      { cards: owner.count('New error'), requests: model.requests },
      { cards: 1, requests: [] },
    );
  });

  await suite.check('an incident is listed, muted and unmuted', async () => {
    await owner.say('/incidents', '1 open incident');
    await owner.tap('Mute', 'Muted');
    await owner.say('/incidents', 'No open incidents');
    await owner.tap('Unmute', '🔴');
  });

  await suite.check('Diagnose gives the sub-agent the evidence', async () => {
    model.play('It forgets the quantity.');
    await owner.tap('Diagnose', 'It forgets the quantity.');
    expectText(model.lastRequest.userText, NEW_ERROR);
  });
}

export async function checkUnwatch({ suite, bot }: Scene): Promise<void> {
  await suite.check('/unwatch ends the watch', async () => {
    await bot.owner.say(`/unwatch ${SHOP.id}`, 'stopped watching');
    expectShape(JSON.parse(bot.jeeves.read('config.json')), { agents: [{ watch: false }] });
  });
}
