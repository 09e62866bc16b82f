import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../habitat/core/base/clock.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { commitFiles, createRepository } from '../../support/git.ts';
import { serveRepository } from '../../support/git-server.ts';
import { createJeeves } from '../../support/habitat.ts';

const labelsOf = ({ buttons }) => buttons.flat().map(({ label }) => label);

async function withProjects(options = {}) {
  const api = createRepository({ 'status.md': 'All *well*\n', 'logs/app.log': 'ERROR boom\n' });
  commitFiles(api, {}, 'Fix [the] <bug>');
  const agents = [
    {
      id: 'api',
      name: 'The API',
      projectPath: api,
      statusFile: 'status.md',
      logPatterns: ['logs/*.log'],
    },
    { id: 'web', projectPath: temporaryFolder() },
  ];
  return { api, jeeves: await createJeeves({ config: { agents }, ...options }) };
}

describe('/status', () => {
  it("gives a project's card, with other features' lines and no model", async () => {
    const { jeeves } = await withProjects({
      features: [{ statusLines: ({ id }) => [`Extra for ${id}`] }],
    });
    const [card] = await jeeves.say('/status The API');

    for (const part of [
      '**The API** (api)',
      'main · clean',
      'Fix \\[the\\] \\<bug\\>',
      '```\nAll *well*\n```',
      '`logs/app.log`',
      'Extra for api',
    ]) {
      expect(card.text).toContain(part);
    }
    expect(labelsOf(card).join()).toBe('Logs,Errors,Refresh,Ask,Timeline,Pin a board');
    expect((await jeeves.tap('Logs'))[0].text).toContain('ERROR boom');
    expect((await jeeves.tap('Errors'))[0].text).toContain('boom');
    expect((await jeeves.tap('Ask'))[0].onReply).toBe('/ask api');
    expect(jeeves.gemini.requests).toEqual([]);
  });

  it('is edited in place by Refresh, even after a restart, and not by typing it again', async () => {
    const { jeeves, api } = await withProjects();
    const [first] = await jeeves.say('/status api');
    writeFiles(api, { 'new.txt': '' });
    await jeeves.restart();

    const [refreshed] = await jeeves.tap('Refresh');
    expect(refreshed).toMatchObject({
      card: first.card,
      text: expect.stringContaining('1 uncommitted change'),
    });
    expect((await jeeves.say('/status api'))[0].card).not.toBe(first.card);
    expect((await jeeves.say('/status api', { tap: { card: 'alert:1' } }))[0].card).not.toBe(
      'alert:1',
    );
  });

  it('shows all projects in one message, which opens one and goes back', async () => {
    const { jeeves } = await withProjects();
    const [all, ...others] = await jeeves.say('/status');
    expect(others).toEqual([]);
    expect(all.text).toMatch(/The API.*main · clean.*web/s);

    expect((await jeeves.tap('web'))[0]).toMatchObject({
      card: all.card,
      text: expect.stringContaining('Not a git checkout'),
    });
    expect(await jeeves.tap('All projects')).toMatchObject([{ card: all.card, text: all.text }]);
  });

  it('shows the others when one project has gone or does not answer', async () => {
    const asked = Promise.withResolvers();
    const statusLines = ({ id }) => (id === 'web' ? (asked.resolve(), new Promise(() => {})) : []);
    const { jeeves, api } = await withProjects({ features: [{ statusLines }] });
    rmSync(api, { recursive: true });
    expect(await jeeves.ask('/status api')).toMatch(/⚠️ The folder .* is missing/);

    const answer = jeeves.ask('/status');
    await asked.promise;
    await jeeves.clock.advance(MINUTE);
    expect(await answer).toMatch(/The API.*web/s);
  });

  it('means the bound project when bare, and never for a wrong name', async () => {
    const { jeeves } = await withProjects();
    await jeeves.say('/switch web');
    expect(await jeeves.ask('/status')).not.toContain('The API');
    expect(await jeeves.ask('/status apu')).toContain('Did you mean');
  });
});

describe('/agents', () => {
  it('says how to add the first project', async () => {
    const jeeves = await createJeeves();
    expect(await jeeves.ask('/agents')).toContain('/clone');
    expect(await jeeves.ask('/status')).toContain('/clone');
  });

  it('gives each project a card of its own', async () => {
    const cards = await (await withProjects()).jeeves.say('/agents');
    expect(cards.map(labelsOf)).toEqual(Array(2).fill(['Logs', 'Errors', 'Refresh', 'Ask']));
    expect(cards[0].card).not.toBe(cards[1].card);
  });

  it('pages many projects in one message', async () => {
    const agents = Array.from({ length: 23 }, (_, n) => ({ id: `p${n}`, projectPath: 'none' }));
    const jeeves = await createJeeves({ config: { agents } });

    expect(await jeeves.say('/agents')).toMatchObject([
      { text: expect.stringContaining('Page 1 of 2') },
    ]);
    expect((await jeeves.tap('More'))[0].text.match(/p\d+(?=\*\*)/g)).toEqual([
      'p20',
      'p21',
      'p22',
    ]);
  });
});

describe('/clone', () => {
  it.each([
    ['URL', 'app'],
    ['git clone URL', 'app'],
    ['URL My App', 'my-app'],
    ['<URL> as “My App”', 'my-app'],
  ])('takes "%s", and asks for no approval', async (words, id) => {
    const jeeves = await createJeeves();
    const { url } = await serveRepository(createRepository({}));

    expect(await jeeves.ask(`/clone ${words.replace('URL', url)}`)).toContain(
      `registered it as ${id}`,
    );
    expect(jeeves.services.projects.get(id).projectPath).toBe(join(jeeves.workDir, 'repos', id));
  });

  it('asks for a missing URL, explains a bad one, and is for the owner alone', async () => {
    const jeeves = await createJeeves();
    const sender = { id: '2', isOwner: false };

    expect((await jeeves.say('/clone'))[0].onReply).toBe('/clone');
    expect(await jeeves.ask('/clone you/app')).toContain('give a whole URL');
    expect(await jeeves.ask(`/clone ${createRepository({})}`, { sender })).toContain('owner');
    expect(jeeves.services.projects.list()).toEqual([]);
  });

  it('neither stores nor uses a URL with a password', async () => {
    const jeeves = await createJeeves();
    const { url, requests } = await serveRepository(createRepository({}));

    const accepted = jeeves.send(`/clone ${url.replace('//', '//me:hunter2@')}`);
    await jeeves.idle();
    expect(accepted).toEqual({ sensitive: true });
    expect(jeeves.replies[0].text).toContain('holds a password');
    expect(requests).toEqual([]);
    expect(await jeeves.ask(`/clone ${url.replace('//', '//me@')}`)).toContain('Cloned');
  });

  it('shows progress, and saves only the findings that stood beside the button', async () => {
    const jeeves = await createJeeves();
    await jeeves.say(`/clone file://${createRepository({ 'status.md': '' })} app`);
    expect(jeeves.events).toContainEqual(
      expect.objectContaining({ text: expect.stringMatching(/^Cloning app: .*%/) }),
    );

    writeFiles(jeeves.workDir, { 'repos/app/go.mod': '' });
    expect((await jeeves.tap('Use these'))[0].text).toMatch(/has changed.*go test/s);
    expect(jeeves.services.projects.get('app').statusFile).toBeUndefined();

    await jeeves.tap('Use these');
    expect(jeeves.services.projects.get('app').statusFile).toBe('status.md');
  });
});
