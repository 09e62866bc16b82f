import { eventually } from '../../driver/running.ts';
import { expectShape, expectText } from '../../expect.ts';
import { SHOP } from '../../fixture.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import type { Scene } from '../scene.ts';

export async function checkMessages({ suite, owner, jeeves, model }: Scene): Promise<void> {
  await suite.check('a reply keeps its formatting, and every character', async () => {
    model.play('**Mind** snake_case_name, and `a < b && c`.');
    expectShape(await owner.say('Anything to mind?', 'Mind'), {
      text: 'Mind snake_case_name, and a < b && c.',
      entities: [{ type: 'bold', offset: 0, length: 4 }, { type: 'code' }],
    });
  });

  await suite.check('a long reply is split, and its parts join to the whole', async () => {
    const lines = Array.from({ length: 300 }, (_, index) => `Item ${index} is on the shelf.`);
    const before = owner.person.texts.length;
    model.play(lines.join('\n'));
    await owner.say('List the stock.', 'Item 299 ');
    expectShape(owner.person.texts.slice(before).join('\n'), lines.join('\n'));
  });

  await suite.check('a slow answer is shown as a draft while it is written', async () => {
    const text = Array.from({ length: 12 }, (_, index) => `Word${index} `);
    model.play({ text, cut: 'stall' });
    owner.person.send('Take your time.');
    await eventually('a draft', () => owner.person.draft?.text.includes('Word0'));
    await owner.say('/stop', /stopped/i);
  });

  await suite.check('an edited message runs again only after a tap', async () => {
    const sent = owner.person.send('/help');
    await owner.person.waitFor('/status', { after: sent });
    await owner.after(() => owner.person.edit(sent, '/context'), 'You edited');
    await owner.tap('Run the new text', 'Session');
  });

  await suite.check('a photo reaches the model as bytes', async () => {
    const content = Buffer.from('ffd8ffe000104a464946', 'hex');
    model.play('A teapot.');
    await owner.after(
      () => owner.person.upload({ kind: 'photo', content, caption: 'What is it?' }),
      'A teapot.',
    );
    expectShape(model.lastRequest.media, [
      { mimeType: 'image/jpeg', data: content.toString('base64') },
    ]);
  });

  await suite.check("send_file brings a project's file to the chat", async () => {
    model.play(callTool('send_file', { agentId: SHOP.id, path: SHOP.sourceFile }), 'There it is.');
    await owner.say('Send me the source.', 'There it is.');

    const { file } = owner.person.replies.findLast((reply) => reply.file) ?? {};
    expectShape(
      [file?.name, Buffer.from(file?.bytes ?? []).toString()],
      [SHOP.sourceFile, SHOP.buggySource],
    );
  });

  await suite.check('a write waits for Approve, and Deny leaves the file alone', async () => {
    const write = callTool('write_file', { path: 'AGENT.md', content: 'Answer in verse.\n' });
    const before = 'Answer in prose.\n';
    jeeves.write({ 'AGENT.md': before });

    model.play(write, 'As you wish.');
    await owner.say('Be a poet.', '+Answer in verse.');
    await owner.tap('Deny', 'As you wish.');
    expectShape(jeeves.read('AGENT.md'), before);

    model.play(write, 'It is written.');
    await owner.say('On second thoughts, do.', '+Answer in verse.');
    await owner.tap('Approve', 'It is written.');
    expectText(jeeves.read('AGENT.md'), /^Answer in verse\.\n$/);
  });
}
