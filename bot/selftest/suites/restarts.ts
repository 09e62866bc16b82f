import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../driver/running.ts';
import { expectShape, expectText } from '../expect.ts';
import { createShop, SHOP, type Files } from '../fixture.ts';
import { callTool } from '../stand-ins/gemini.ts';
import { OWNER_ID } from '../stand-ins/telegram.ts';
import type { Suite } from '../suite.ts';
import { setScene } from './scene.ts';

/** A side effect that is not safe to repeat, and is still under way when the bot is killed. */
const CHARGE_TOOL: Files = {
  'tools/charge/TOOL.md': '---\ndescription: Charges a card\n---\n',
  'tools/charge/handler.js': `import { appendFileSync } from 'node:fs';
import { z } from 'zod';

export default (habitat) => ({
  inputSchema: z.object({}),
  execute() {
    appendFileSync(habitat.getWorkDir() + '/charges', 'charged\\n');
    return new Promise(() => {});
  },
});
`,
  charges: '',
};

export async function run(suite: Suite): Promise<void> {
  const shop = createShop(suite.folder);
  const { bot, owner, jeeves, model } = await setScene(suite, shop, { files: CHARGE_TOOL });
  const { telegram } = bot;

  const killAndStart = async (): Promise<void> => {
    await bot.stop('SIGKILL');
    telegram.clearFaults();
    await bot.start();
  };

  await suite.check('a message sent while the bot was down is answered', async () => {
    model.play('Good morning.');
    owner.person.send('Are you there?');
    await owner.after(() => bot.start(), 'Good morning.');
  });

  await suite.check('a turn killed while the model thinks is answered once', async () => {
    model.play(() => new Promise(() => {}), 'Twelve teapots.');
    owner.person.send('How much stock?');
    await eventually('the request to the model', () => model.requests.length > 0);

    await owner.after(killAndStart, 'Twelve teapots.');
    expectShape({ answers: owner.count('Twelve teapots.') }, { answers: 1 });
  });

  await suite.check(
    'a reply killed on its way out is sent, with no second model call',
    async () => {
      model.play('The post has come.');
      telegram.fail({ kind: 'hang' });
      owner.person.send('Any post?');
      await eventually('the send to begin', () =>
        telegram.callsTo('sendMessage').some(({ params }) => params.text === 'The post has come.'),
      );

      await owner.after(killAndStart, 'The post has come.');
      expectShape({ requests: model.requests.length }, { requests: 1 });
    },
  );

  await suite.check('a side effect that a kill cut short is not run again', async () => {
    model.play(callTool('charge'), 'I cannot tell whether it was charged.');
    owner.person.send('Charge the card.');
    await eventually('the tool to start', () => jeeves.read('charges'));

    await owner.after(killAndStart, 'I cannot tell');
    expectText(JSON.stringify(model.results), /unknown/i);
    expectShape(jeeves.read('charges'), 'charged\n');
  });

  await suite.check('an approval that waits through a kill still works', async () => {
    const write = { agentId: SHOP.id, path: 'NOTICE', content: 'Closed on Sunday.\n' };
    model.play(callTool('write_file', write), 'The notice is up.');
    await owner.say('Put up the notice.', 'Closed on Sunday.');

    await killAndStart();
    await owner.tap('Approve', 'The notice is up.');
    expectShape(await jeeves.tool('read_file', { agentId: SHOP.id, path: 'NOTICE' }), {
      content: write.content,
    });
  });

  await suite.check('a 502, a 429 and a redelivered update each cost nothing', async () => {
    model.play('Still here.');
    telegram.fail({ kind: 'server' });
    telegram.fail({ kind: 'flood', retryAfter: 1 });
    await owner.say('Hello again.', 'Still here.');

    telegram.state.updates.redeliver(owner.person.lastUpdate!);
    await owner.say('/context', 'Session');
    const seen = { answers: owner.count('Still here.'), requests: model.requests.length };
    expectShape(seen, { answers: 1, requests: 1 });
  });

  await suite.check('a second bot on the same work dir refuses to start', async () => {
    const logIns = telegram.callsTo('getMe').length;
    const { exitCode, stderr } = await jeeves.try(['telegram']);

    expectShape({ exitCode, logIns: telegram.callsTo('getMe').length }, { exitCode: 1, logIns });
    expectText(stderr, `Another Jeeves bot is running on ${jeeves.workDir}`);
    await owner.say('/help', '/status');
  });

  await suite.check('SIGTERM ends the bot cleanly, and a torn transcript is mended', async () => {
    expectShape(await bot.stop('SIGTERM'), { exitCode: 0 });
    const transcript = join(jeeves.sessionsDir, `telegram-${OWNER_ID}`, 'transcript.jsonl');
    appendFileSync(transcript, '{"type":"us');

    model.play('I remember.');
    await bot.start();
    await owner.say('Do you remember?', 'I remember.');
    expectText(model.lastRequest.historyText, 'How much stock?', 'Twelve teapots.');
  });

  await suite.check('every request after a kill was one that Gemini accepts', () =>
    model.expectNoRefusals(),
  );
}
