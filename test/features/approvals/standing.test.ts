import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { serveOnLoopback } from '../../../bot/selftest/stand-ins/loopback.ts';
import { Database } from '../../../habitat/core/store/database.ts';
import { MIGRATIONS } from '../../../habitat/migrations.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createRepository } from '../../support/git.ts';
import { createJeeves } from '../../support/habitat.ts';
import { APPROVE, attempt } from '../../support/model-calls.ts';

const labels = (reply) => reply.buttons.flat().map(({ label }) => label);

/** The first call asks and is approved, the second is free, and after `revoke` the third asks. */
async function expectAskedAgain(jeeves, call, revoke, approve = APPROVE) {
  expect((await call(approve)).card).toBeDefined();
  await jeeves.restart();
  expect((await call()).card).toBeUndefined();
  await revoke();
  expect((await call()).card).toBeDefined();
  expect(await jeeves.ask('/approvals')).toBe('You have given no standing approval.');
}

const tapRevoke = (jeeves, subject) => async () => {
  expect(await jeeves.ask('/approvals')).toContain(subject);
  expect((await jeeves.tap(/^Revoke/))[0].text).toContain(`Revoked: \`${subject}\``);
};

describe('after a revocation, a model is asked again', () => {
  it.each([
    ['a tap', (jeeves) => tapRevoke(jeeves, '127.0.0.1')],
    ['/hosts forget', (jeeves) => () => jeeves.say('/hosts forget 127.0.0.1')],
  ])('for a host, by %s', async (_name, revoke) => {
    const site = await serveOnLoopback(() => new Response('', { status: 404 }));
    onTestFinished(() => site.close());
    const jeeves = await createJeeves();
    let count = 0;
    const clone = (options) =>
      attempt(jeeves, 'agent_clone', { gitUrl: `${site.url}/app${count++}.git` }, options);

    await expectAskedAgain(jeeves, clone, revoke(jeeves), { answer: /always/i });
  });

  it('for logs outside a project', async () => {
    const pattern = join(temporaryFolder({ 'a.log': 'hello\n' }), '*.log');
    const agents = [{ id: 'api', projectPath: temporaryFolder() }];
    const jeeves = await createJeeves({ config: { agents } });
    const read = (options) => attempt(jeeves, 'agent_logs', { agentId: 'api', pattern }, options);

    await expectAskedAgain(jeeves, read, tapRevoke(jeeves, pattern));
  });

  it('for a folder', async () => {
    const gitUrl = realpathSync(createRepository({ 'README.md': 'Hello' }));
    const jeeves = await createJeeves();
    let count = 0;
    const clone = (options) =>
      attempt(jeeves, 'agent_clone', { gitUrl, id: `copy${count++}` }, options);

    await expectAskedAgain(jeeves, clone, tapRevoke(jeeves, gitUrl));
  });
});

it("a log pattern approved for another machine opens none of this one's files", async () => {
  const bridge = await serveOnLoopback(() => new Response('', { status: 503 }));
  onTestFinished(() => bridge.close());
  const pattern = join(temporaryFolder({ 'a.log': 'hello\n' }), '*.log');
  const agents = [
    { id: 'near', projectPath: temporaryFolder() },
    { id: 'far', projectPath: '/srv/far', remote: { url: bridge.url } },
  ];
  const jeeves = await createJeeves({ config: { agents } });

  await attempt(jeeves, 'agents_update', { agentId: 'far', logPatterns: [{ pattern }] }, APPROVE);
  expect(await jeeves.ask('/approvals')).toContain(`${new URL(bridge.url).host}:${pattern}`);
  expect((await attempt(jeeves, 'agent_logs', { agentId: 'near', pattern })).card).toBeDefined();
});

describe('/approvals', () => {
  it("is the owner's alone, and an old button never revokes a newer approval", async () => {
    const jeeves = await createJeeves();
    const { standingApprovals } = jeeves.services;
    standingApprovals.add('host', 'Docs.example');

    const guest = { sender: { id: '2', isOwner: false } };
    expect(await jeeves.ask('/approvals revoke 1', guest)).not.toContain('docs.example');
    expect(await jeeves.ask('/approvals revoke 1')).toContain('Revoked: `docs.example`');

    standingApprovals.add('host', 'wiki.example');
    expect(await jeeves.ask('/approvals revoke 1')).toMatch(/no approval 1.*wiki\.example/s);
    expect(await jeeves.ask('/approvals wiki')).toContain('tap what to revoke');
  });

  it('reaches every approval of a long list, and stays on its page', async () => {
    const jeeves = await createJeeves();
    for (let n = 1; n <= 23; n++) jeeves.services.standingApprovals.add('folder', `/srv/${n}`);

    expect(labels((await jeeves.say('/approvals'))[0])).toHaveLength(21);
    await jeeves.tap('More');
    expect(labels((await jeeves.tap('Revoke #22 /srv/22'))[0])).toEqual([
      'Revoke #21 /srv/21',
      'Revoke #23 /srv/23',
      'More',
    ]);
  });
});

it('format 2 moves the three lists of format 1, and leaves other settings', () => {
  const path = join(temporaryFolder(), 'jeeves.db');
  const old = new Database(path, { migrations: MIGRATIONS.slice(0, 1) });
  old.saveSetting('allowed-hosts', ['b.example', 'a.example', 'b.example']);
  old.saveSetting('approved-log-patterns', ['/srv/café', 'vps:8080:/var/log/"x"/*.log']);
  old.saveSetting('approved-paths', ['/srv/café']);
  old.saveSetting('other', 'kept');
  old.close();

  const database = new Database(path, { migrations: MIGRATIONS });
  onTestFinished(() => database.close());
  const rows = database.all<object>('SELECT kind, subject FROM standing_approvals ORDER BY id');
  expect(rows.map((row) => Object.values(row).join(' '))).toEqual([
    'folder /srv/café',
    'host b.example',
    'host a.example',
    'logs /srv/café',
    'logs vps:8080:/var/log/"x"/*.log',
  ]);
  expect(database.all('SELECT name FROM settings')).toEqual([{ name: 'other' }]);
});
