import { Bot } from '../../bot.ts';
import { expectNoText, expectShape } from '../../expect.ts';
import { SHOP } from '../../fixture.ts';
import type { Model } from '../../model.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import { serveOnLoopback } from '../../stand-ins/loopback.ts';
import type { Suite } from '../../suite.ts';

const GUEST = 2002;

export async function checkAccess(suite: Suite, bot: Bot, model: Model): Promise<void> {
  const { owner } = bot;
  const guest = bot.chat({ user: GUEST });

  await suite.check('a stranger gets one refusal, then silence, and never the model', async () => {
    model.play();
    await guest.say('Let me in.', String(GUEST));
    guest.person.send('/status');
    guest.person.send('Please.');

    // Updates are handled in order, so this answer shows that the stranger's have been.
    await owner.say('/start', 'at your service');
    expectShape(
      { replies: guest.person.texts.length, requests: model.requests },
      { replies: 1, requests: [] },
    );
  });

  await suite.check('/allow lets someone in, and /revoke ends it', async () => {
    await owner.say(`/allow ${GUEST}`, 'can use this bot');
    await guest.say('/status', SHOP.status);

    await owner.say(`/revoke ${GUEST}`, 'no longer');
    guest.person.send('/status');
    await owner.say('/start', 'at your service');
    expectShape({ statuses: guest.count(SHOP.status) }, { statuses: 1 });
  });

  await suite.check("a group's topic is bound to a project, and answered in place", async () => {
    const topic = bot.chat({ group: -100_500, topic: 7 });
    await topic.say(`/switch@${bot.telegram.username} ${SHOP.id}`, 'now go to');

    model.play('In pence.');
    await topic.say('How are prices kept?', 'In pence.');
    expectShape(model.lastRequest.system, new RegExp(SHOP.convention));
  });

  await suite.check("/alerts brings a project's alerts back from the group", async () => {
    await owner.say(`/alerts ${SHOP.id}`, 'land here');
  });

  await suite.check('/stop names a waiting approval, and Cancel withdraws it', async () => {
    model.play(callTool('agents_remove', { agentId: SHOP.id }));
    await owner.say('Remove it.', 'May I?');
    await owner.say('/stop', 'Waiting for approval');
    await owner.tap('Cancel', 'Cancelled');
  });
}

export async function checkWebhook(suite: Suite, bot: Bot): Promise<void> {
  await suite.check('a webhook takes updates with the secret header, and no others', async () => {
    const free = await serveOnLoopback(() => new Response());
    await free.close();
    await bot.start([
      'telegram',
      '--webhook',
      'https://bot.example/hook',
      '--port',
      `${free.port}`,
    ]);

    const forged = await fetch(`${free.url}/hook`, { method: 'POST', body: '{"update_id":1}' });
    expectShape(forged.status, 401);

    await bot.owner.after(() => {
      bot.owner.person.send(`/status ${SHOP.id}`);
      return bot.telegram.state.updates.postTo(free.port);
    }, SHOP.status);
    await bot.stop();
  });
}

export async function checkPairing(suite: Suite): Promise<void> {
  await suite.check(
    'the pairing link makes its first user the owner, and nobody else',
    async () => {
      const bot = await Bot.prepare(suite, { env: { TELEGRAM_ALLOWED_USERS: '' } });
      const running = await bot.start();
      const [, code] = await running.waitFor(/t\.me\/\w+\?start=(\w+)/);

      await bot.owner.say(`/start ${code}`, /owner|at your service/i);
      await bot.chat({ user: GUEST }).say(`/start ${code}`, String(GUEST));
      await bot.owner.say('/agents', 'no projects');
      expectNoText(running.output, bot.telegram.token);
      await bot.stop();
    },
  );
}
