import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { callTool } from '../../../bot/selftest/stand-ins/gemini.ts';
import { APP, createOnSsh } from '../../machines/ssh-support.ts';
import { createRepository } from '../../support/git.ts';
import { createJeeves } from '../../support/habitat.ts';

const GUEST = { sender: { id: '7', name: 'Guest', isOwner: false }, conversation: 'telegram-7' };

async function createHere() {
  const app = createRepository(APP);
  return {
    app,
    jeeves: await createJeeves({ config: { agents: [{ id: 'app', projectPath: app }] } }),
  };
}

const lastRequest = (jeeves) => JSON.stringify(jeeves.gemini.requests.at(-1));

describe.each([
  ['this machine', createHere],
  ['vps (vps)', () => createOnSsh({ mode: 'full' })],
])('a one-off command on %s', (machine, create) => {
  const command = 'touch ran\ncat .env; exit 3';

  it.each([
    ['the orchestrator', 'Look', { agentId: 'app' }],
    ['a sub-agent', '/ask app Look', {}],
  ])('of %s waits for approval, and is in the timeline', async (_, message, where) => {
    const { jeeves, app } = await create();
    jeeves.gemini.script(callTool('machine_exec', { ...where, command }), 'Done.');

    const card = await jeeves.ask(message);
    expect(card).toContain(`Run once on ${machine}, in `);
    expect(card.replaceAll('\\', '')).toContain(app);
    expect(card).toContain(`\`\`\`sh\n${command}\n\`\`\``);
    expect(existsSync(join(app, 'ran'))).toBe(false);

    await jeeves.tap('Approve');
    expect(existsSync(join(app, 'ran'))).toBe(true);
    expect(lastRequest(jeeves)).toContain('API_KEY=[secret]');
    expect(await jeeves.ask('/timeline')).toContain('Ran touch ran cat .env; exit 3: exit code 3');
    expect(await jeeves.ask('/timeline', GUEST)).not.toContain('touch ran');
  });
});

it('runs in the home of a machine that is named, and never guesses between two', async () => {
  const { jeeves, sshd } = await createOnSsh({ mode: 'full' });
  const pwd = (where) => jeeves.tool('machine_exec', { command: 'pwd', ...where });

  expect(await pwd({ machine: 'vps' })).toMatchObject({ stdout: `${sshd.home}\n` });
  expect(await pwd({ machine: 'local' })).toMatchObject({ stdout: `${jeeves.home}\n` });
  expect(await pwd({})).toMatchObject({ error: 'MACHINE_NOT_FOUND' });
  expect(await pwd({ agentId: 'app', machine: 'local' })).toMatchObject({ error: 'INVALID_INPUT' });
  expect(await jeeves.ask('/timeline')).toMatch(/vps.*Ran pwd/s);
});

it("keeps a sub-agent to its own project's machine", async () => {
  const { jeeves } = await createOnSsh({ mode: 'full' });
  jeeves.gemini.script(callTool('machine_exec', { machine: 'local', command: 'pwd' }), 'No.');

  expect(await jeeves.ask('/ask app Look')).not.toContain('Run once');
  expect(lastRequest(jeeves)).toContain('app is on vps');
});

it.each([
  ['limited', 'machine_exec', { command: 'touch ran' }],
  ['limited', 'bridge_exec', { command: 'touch ran' }],
  ['limited', 'write_file', { path: 'ran', content: '' }],
  ['limited', 'agent_git', { action: 'pull' }],
  ['read-only', 'agent_run', { name: 'restart' }],
])('asks for no approval of what a %s bridge refuses: %s', async (mode, tool, input) => {
  const { jeeves } = await createOnSsh({ mode });
  jeeves.gemini.script(callTool(tool, { agentId: 'app', ...input }), 'It may not.');

  expect(await jeeves.ask('Do it')).toBe('It may not.');
  expect(lastRequest(jeeves)).toContain('/machine mode vps');
});

it('offers to allow a command that the mode forbids, and does not record it as run', async () => {
  const { jeeves } = await createOnSsh({ mode: 'read-only' });

  expect(await jeeves.ask('/run app restart')).toContain('may only read');
  expect(await jeeves.ask('/timeline app')).not.toContain('Ran');
  await jeeves.tap('Allow more on vps');
  await jeeves.tap('Make it limited');
  expect(await jeeves.ask('/run app restart')).toContain('done');
});

it("reads the owner's own log command on a limited machine", async () => {
  const entry = { logPatterns: [], logCommands: [{ command: 'echo from a command' }] };
  const { jeeves } = await createOnSsh({ entry });

  expect(await jeeves.ask('/logs app')).toMatch(/^from a command$/m);
});
