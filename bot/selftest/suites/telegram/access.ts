import { join } from 'node:path';
import { Bot } from '../../driver/bot.ts';
import { expectNoText, expectShape } from '../../expect.ts';
import { SHOP, writeFiles } from '../../fixture.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import type { Scene } from '../scene.ts';

const GUEST = 2002;
const STRANGER = 3003;

export async function checkAccess({ suite, bot, owner, model }: Scene): Promise<void> {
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

  await suite.check('/approvals lists what a tap allowed for good, and revokes it', async () => {
    writeFiles(suite.folder, { 'proxy.log': 'Started\n' });
    const pattern = join(suite.folder, 'proxy.log');
    model.play(callTool('agent_logs', { agentId: SHOP.id, pattern }), 'It has started.');
    await owner.say("Read the proxy's log.", 'May I?');
    await owner.tap('Approve', 'It has started.');

    await owner.tap(/^Revoke #/, 'Revoked', await owner.say('/approvals', 'proxy.log'));
    await owner.say('/approvals', 'no standing approval');
  });

  await suite.check('/stop names a waiting approval, and Cancel withdraws it', async () => {
    model.play(callTool('agents_remove', { agentId: SHOP.id }));
    await owner.say('Remove it.', 'May I?');
    await owner.say('/stop', 'Waiting for approval');
    await owner.tap('Cancel', 'Cancelled');
  });
}

export async function checkWebhook({ suite, bot }: Scene): Promise<void> {
  await suite.check('a webhook takes updates with the secret header, and no others', async () => {
    const args = ['telegram', '--webhook', 'https://bot.example/hook', '--port', '0'];
    const [url, port] = await (await bot.start(args)).waitFor(/http:\/\/127\.0\.0\.1:(\d+)(?=\n)/);

    const forged = await fetch(`${url}/hook`, { method: 'POST', body: '{"update_id":1}' });
    expectShape(forged.status, 401);

    await bot.owner.after(async () => {
      bot.owner.person.send(`/status ${SHOP.id}`);
      expectShape(await bot.telegram.state.updates.postTo(Number(port)), [200]);
    }, SHOP.status);
    await bot.stop();
  });
}

export async function checkPairing({ suite, model }: Scene): Promise<void> {
  await suite.check(
    'the pairing link makes its first user the owner, and nobody else',
    async () => {
      const bot = await Bot.prepare(suite, {
        env: { ...model.env, TELEGRAM_ALLOWED_USERS: undefined },
      });
      const running = await bot.start([]);
      const [, code] = await running.waitFor(/https:\/\/t\.me\/\w+\?start=(\w+)\n/);
      model.play('Good evening.');

      await bot.chat({ user: STRANGER }).say('Hello', String(STRANGER));
      await bot.owner.say(`/start ${code}`, /owner|at your service/i);
      await bot.chat({ user: GUEST }).say(`/start ${code}`, String(GUEST));
      await bot.owner.say('/agents', 'no projects');
      await bot.owner.say('Hello', 'Good evening.');

      expectShape({ requests: model.requests.length }, { requests: 1 });
      expectShape(Object.entries(JSON.parse(bot.jeeves.read('config.json'))), [['agents', []]]);
      expectNoText(running.output(), bot.telegram.token);
      await bot.stop();
    },
  );
}
