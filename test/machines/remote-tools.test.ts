// The file and project tools on another machine's project, through the real bridge.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { startServer, TOKEN } from '../sandbox/support.ts';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { createRepository } from '../support/git.ts';
import { createJeeves } from '../support/habitat.ts';
import { APPROVE, attempt } from '../support/model-calls.ts';
import { PICTURE } from '../support/saved-forms.ts';

const PRIVATE = 'unmasked-private-text';

async function setUp(flags = []) {
  const folder = createRepository({
    'README.md': '# Far away\r\nKEY=none\r\n',
    'status.md': 'All well\n',
    '.env': `KEY=${PRIVATE}\n`,
  });
  writeFiles(folder, { 'chart.png': PICTURE });
  symlinkSync('.env', join(folder, 'settings.txt'));
  symlinkSync('.git/hooks', join(folder, 'hooks'));
  symlinkSync(temporaryFolder({ 'diary.txt': `KEY=${PRIVATE}` }), join(folder, 'out'));

  const server = await startServer(folder, flags);
  const remote = { url: server.url, tokenSecret: 'FAR_TOKEN' };
  const jeeves = await createJeeves({
    config: { agents: [{ id: 'far', projectPath: folder, statusFile: 'status.md', remote }] },
    files: { 'secrets.json': JSON.stringify({ FAR_TOKEN: TOKEN }) },
  });
  const call = (tool, input, options?) =>
    attempt(jeeves, tool, { agentId: 'far', ...input }, options);
  const result = async (tool, input = {}) => (await call(tool, input)).result;
  return { jeeves, folder, server, call, result };
}

describe.each([
  ['a bridge', []],
  ['a read-only bridge', ['--read-only']],
])('behind %s', (_name, flags) => {
  it('files are read, listed, searched and sent', async () => {
    const { call, result } = await setUp(flags);

    expect((await result('read_file', { path: 'README.md' })).content).toBe(
      '# Far away\nKEY=none\n',
    );
    expect((await result('list_directory')).entries).toContainEqual({
      name: 'status.md',
      isDir: false,
    });
    expect((await result('ripgrep', { pattern: 'key=' })).matches).toEqual([
      { file: 'README.md', line: 2, content: 'KEY=none' },
    ]);
    expect((await result('agent_status')).statusFile.content).toBe('All well\n');

    const { replies } = await call('send_file', { path: 'chart.png' });
    expect(readFileSync(replies.find(({ file }) => file).file.path)).toEqual(PICTURE);
  });

  it('secrets and the rest of the machine stay closed', async () => {
    const { jeeves, result } = await setUp(flags);

    for (const tool of ['read_file', 'ripgrep', 'send_file', 'write_file']) {
      const errorFor = async (path) =>
        (await result(tool, { path, pattern: '.', content: '' })).error;
      expect(await errorFor('.env')).toBe('PERMISSION_DENIED');
      expect(await errorFor('settings.txt')).toBe('PERMISSION_DENIED');
      expect(await errorFor('out/diary.txt')).toBe('OUTSIDE_ALLOWED_PATH');
      expect(await errorFor('../diary.txt')).toBe('OUTSIDE_ALLOWED_PATH');
    }
    await result('agent_git', { action: 'show' });
    expect(JSON.stringify(jeeves.gemini.requests)).not.toContain(PRIVATE);
  });
});

it('git is read where the checkout is', async () => {
  const { result } = await setUp();
  expect((await result('agent_status')).git).toMatchObject({ branch: 'main', uncommitted: 4 });
  expect(await result('agent_git', { action: 'show' })).toMatchObject({
    files: ['README.md', 'status.md'],
    withheld: ['.env'],
  });
});

it("a write needs approval, and never reaches git's own files", async () => {
  const { folder, call, result } = await setUp();
  const { card } = await call('write_file', { path: 'README.md', content: '# Near\n' }, APPROVE);

  expect(card).toContain('+# Near');
  expect(readFileSync(join(folder, 'README.md'), 'utf8')).toBe('# Near\r\n');
  expect((await result('write_file', { path: 'hooks/post-merge', content: '' })).error).toBe(
    'PERMISSION_DENIED',
  );
});

it('a read-only bridge is not shown as a fault, and one that is down is', async () => {
  const { jeeves, server } = await setUp(['--read-only']);
  expect(await jeeves.ask('/status far')).toMatch(/^(?!.*⚠️).*All well/s);
  await server.stop();
  expect(await jeeves.ask('/status far')).toContain('⚠️');
});
