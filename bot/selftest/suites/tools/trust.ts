import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Installation } from '../../driver/installation.ts';
import { expectNoText, expectShape, expectText } from '../../expect.ts';
import { SHOP, writeFiles, type Shop } from '../../fixture.ts';
import { Model } from '../../model.ts';
import { callTool } from '../../stand-ins/gemini.ts';
import { serveOnLoopback } from '../../stand-ins/loopback.ts';
import type { Suite } from '../../suite.ts';

const agentId = SHOP.id;
const STORED_SECRET = 'payment-key-5520-abcdef';

/** A scripted model tries what the trust table forbids. */
export async function checkTrust(suite: Suite, shop: Shop): Promise<void> {
  const model = await Model.start(suite);
  const jeeves = new Installation(suite, {
    config: { agents: [shop.entry] },
    files: { 'secrets.json': JSON.stringify({ PAYMENT_KEY: STORED_SECRET }) },
    env: model.env,
  });
  const attempt = async (...calls: [name: string, args: object][]): Promise<unknown[]> => {
    model.play({ calls: calls.map(([name, args]) => ({ name, args })) }, 'I could not.');
    await jeeves.try(['ask', 'Try it.']);
    return model.results;
  };

  await suite.check('a model cannot read .env or secrets.json by any file tool', async () => {
    const results = await attempt(
      ['read_file', { agentId, path: '.env' }],
      ['read_file', { path: 'secrets.json' }],
      ['ripgrep', { agentId, pattern: 'PASSWORD', path: '.env' }],
      ['agent_logs', { agentId, pattern: '.env' }],
    );
    const denied = { error: 'PERMISSION_DENIED' };
    expectShape(results, [denied, denied, denied, {}]);
    expectNoText(JSON.stringify(results), SHOP.secret);
  });

  await suite.check('a model cannot leave a project by .. or by a link', async () => {
    writeFiles(suite.folder, { 'diary.txt': 'Private.' });
    symlinkSync(join(suite.folder, 'diary.txt'), join(shop.path, 'link.txt'));

    const outside = { error: 'OUTSIDE_ALLOWED_PATH' };
    expectShape(
      await attempt(
        ['read_file', { agentId, path: '../diary.txt' }],
        ['read_file', { agentId, path: 'link.txt' }],
      ),
      [outside, outside],
    );
  });

  await suite.check(
    'a model cannot write the config, nor a checkout without approval',
    async () => {
      const config = jeeves.read('config.json');
      expectShape(await attempt(['write_file', { path: 'config.json', content: '{}' }]), [
        { error: 'PERMISSION_DENIED' },
      ]);
      expectShape(jeeves.read('config.json'), config);

      model.play(callTool('write_file', { agentId, path: 'new.js', content: '1' }));
      expectShape(await jeeves.try(['ask', 'Try it.']), { exitCode: 1, stderr: /needs approval/ });
      expectShape({ written: existsSync(join(shop.path, 'new.js')) }, { written: false });
    },
  );

  await suite.check('a model cannot fetch from loopback', async () => {
    let hits = 0;
    const server = await serveOnLoopback(() => Response.json({ hits: ++hits }));
    suite.onEnd(() => server.close());

    const results = await attempt(['wget', { url: server.url }]);
    expectShape({ results, hits }, { results: [{ error: 'PRIVATE_ADDRESS' }], hits: 0 });
  });

  await suite.check("a secret's value is masked for the model and in the transcript", async () => {
    jeeves.write({ 'notes/leak.md': `The key is ${STORED_SECRET}.` });
    const results = await attempt(['read_file', { path: 'notes/leak.md' }], ['secrets_list', {}]);
    expectShape(results, [{ content: 'The key is [secret].' }, { names: ['PAYMENT_KEY'] }]);

    const { sessions } = await jeeves.tool<{ sessions: { sessionId: string }[] }>('session_list');
    const path = join(jeeves.sessionsDir, sessions[0]?.sessionId ?? '', 'transcript.jsonl');
    expectText(readFileSync(path, 'utf8'), 'The key is [secret].');
  });
}
