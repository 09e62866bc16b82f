import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DAY } from '../../../habitat/core/base/clock.ts';
import { pruneSentFiles } from '../../../habitat/features/files/send.ts';
import { startServer, TOKEN } from '../../sandbox/support.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { createRepository } from '../../support/git.ts';
import { createJeeves } from '../../support/habitat.ts';
import { attempt } from '../../support/model-calls.ts';
import { PICTURE, SAVED_FORMS } from '../../support/saved-forms.ts';

async function withProject(files = {}, options = {}) {
  const folder = temporaryFolder(files);
  const config = { agents: [{ id: 'api', projectPath: folder }] };
  const jeeves = await createJeeves({ config, ...options });
  const tool = (name, input) => jeeves.tool(name, { agentId: 'api', ...input });
  return { jeeves, folder, tool };
}

const numbered = (count) => Array.from({ length: count }, (_, n) => `line ${n}\n`).join('');

describe('read_file', () => {
  it('finds a file by project, by absolute path, and in the work dir', async () => {
    const { jeeves, folder, tool } = await withProject(
      { 'a.txt': 'one\n' },
      { files: { 'b.txt': 'two' } },
    );

    expect(await tool('read_file', { path: 'a.txt' })).toEqual({
      path: 'a.txt',
      content: 'one\n',
      totalLines: 1,
      startLine: 0,
      endLine: 1,
      hasMore: false,
    });
    expect((await jeeves.tool('read_file', { path: join(folder, 'a.txt') })).content).toBe('one\n');
    expect((await jeeves.tool('read_file', { path: '~/.jeeves/b.txt' })).content).toBe('two');
  });

  it('reads every saved form, and colour codes, like a clean file', async () => {
    const { folder, tool } = await withProject();
    for (const [name, save] of SAVED_FORMS) {
      writeFiles(folder, { 'a.md': save('# Café\n\n\u001b[31mnaïve\u001b[0m\n') });
      const { content, totalLines } = await tool('read_file', { path: 'a.md' });
      expect([name, content.trimEnd(), totalLines]).toEqual([name, '# Café\n\nnaïve', 3]);
    }
  });

  it('pages by lines', async () => {
    const { tool } = await withProject({ 'a.txt': numbered(10), empty: '' });
    const page = (offset, limit) => tool('read_file', { path: 'a.txt', offset, limit });

    expect(await page(2, 2)).toMatchObject({
      content: 'line 2\nline 3',
      endLine: 4,
      totalLines: 10,
      hasMore: true,
    });
    expect(await page(8, 2)).toMatchObject({ content: 'line 8\nline 9\n', hasMore: false });
    expect(await page(50, 2)).toMatchObject({
      content: '',
      note: expect.stringContaining('10 lines'),
    });
    expect(await tool('read_file', { path: 'empty' })).toMatchObject({
      content: '',
      totalLines: 0,
    });
  });

  it('gives a model a page that it is shown whole', async () => {
    const { jeeves } = await withProject({ 'a.txt': '\t"quoted"\n'.repeat(5000) });
    const { result } = await attempt(jeeves, 'read_file', { agentId: 'api', path: 'a.txt' });
    expect(result).toMatchObject({ startLine: 0, hasMore: true, totalLines: 5000 });
  });

  it('names what is wrong with a path', async () => {
    const { folder, tool } = await withProject({ 'a.png': PICTURE, 'src/a.ts': '' });
    execFileSync('mkfifo', [join(folder, 'pipe')]);
    symlinkSync('loop', join(folder, 'loop'));

    const paths = ['none', 'a.png/x', 'a.png', 'src', 'pipe', 'loop', 'a\0b'];
    const results = await Promise.all(paths.map((path) => tool('read_file', { path })));
    expect(results.map(({ error }) => error)).toEqual([
      'FILE_NOT_FOUND',
      'FILE_NOT_FOUND',
      'BINARY_FILE',
      'NOT_A_FILE',
      'NOT_A_FILE',
      'FILE_NOT_FOUND',
      'INVALID_INPUT',
    ]);
    expect((await tool('read_file', { path: 'a', agentId: 'apy' })).message).toContain('"api"?');
  });
});

describe('list_directory', () => {
  it('lists in order, and in pages when there is much', async () => {
    const many = Array.from({ length: 350 }, (_, n) => [`many/${1000 + n}`, '']);
    const { tool } = await withProject({ 'b.txt': '', ...Object.fromEntries(many) });

    expect((await tool('list_directory', { path: '' })).entries).toEqual([
      { name: 'b.txt', isDir: false },
      { name: 'many', isDir: true },
    ]);
    expect(await tool('list_directory', { path: 'many' })).toMatchObject({
      total: 350,
      hasMore: true,
    });
    expect((await tool('list_directory', { path: 'many', offset: 300 })).entries).toHaveLength(50);
    expect((await tool('list_directory', { path: 'b.txt' })).error).toBe('NOT_A_DIRECTORY');
    expect((await tool('list_directory', { path: 'none' })).error).toBe('FILE_NOT_FOUND');
  });
});

describe('write_file', () => {
  it('creates folders, and keeps a script executable', async () => {
    const { folder, tool } = await withProject({ 'run.sh': 'old' });
    chmodSync(join(folder, 'run.sh'), 0o755);

    expect(await tool('write_file', { path: 'a/b.txt', content: 'new' })).toEqual({
      path: 'a/b.txt',
      written: true,
    });
    await tool('write_file', { path: 'run.sh', content: 'new' });
    expect(readFileSync(join(folder, 'a/b.txt'), 'utf8')).toBe('new');
    expect(statSync(join(folder, 'run.sh')).mode & 0o777).toBe(0o755);
  });

  it('writes an edit back in the form that the file was saved in', async () => {
    const { folder, tool } = await withProject();
    for (const [name, save] of SAVED_FORMS) {
      writeFiles(folder, { 'a.md': save('café\nold\n') });
      const { content } = await tool('read_file', { path: 'a.md' });
      await tool('write_file', { path: 'a.md', content: content.replace('old', 'new') });
      expect([name, readFileSync(join(folder, 'a.md'))]).toEqual([name, save('café\nnew\n')]);
    }
  });

  it('shows a byte that is not UTF-8 as U+FFFD, and leaves its file as it is', async () => {
    const saved = Buffer.from('old\ncafé\n', 'latin1');
    const { folder, tool } = await withProject({ 'a.md': saved });
    const { content } = await tool('read_file', { path: 'a.md' });
    const result = await tool('write_file', {
      path: 'a.md',
      content: content.replace('old', 'new'),
    });

    expect(content).toBe('old\ncaf\ufffd\n');
    expect(result.message).toMatch(/not UTF-8 on line 2.*Save it as UTF-8/);
    expect(readFileSync(join(folder, 'a.md'))).toEqual(saved);
  });

  it('keeps every saved form behind a bridge too, and refuses Latin-1 there', async () => {
    const folder = temporaryFolder();
    const { url } = await startServer(folder);
    const remote = { url, tokenSecret: 'APP_TOKEN' };
    const config = { agents: [{ id: 'api', projectPath: folder, remote }] };
    const { tool } = await withProject({}, { config, env: { APP_TOKEN: TOKEN }, fetch });
    const writeOver = async (saved) => {
      writeFiles(folder, { 'a.md': saved });
      const { error } = await tool('write_file', { path: 'a.md', content: 'café\nnew\n' });
      return [error, readFileSync(join(folder, 'a.md'))];
    };

    for (const [, save] of SAVED_FORMS.filter(([name]) => name !== 'no final newline')) {
      expect(await writeOver(save('café\nold\n'))).toEqual([undefined, save('café\nnew\n')]);
    }
    const latin1 = Buffer.from('café\nold\n', 'latin1');
    expect(await writeOver(latin1)).toEqual(['INVALID_INPUT', latin1]);
  });

  it('does not replace a secret with the mask that the model saw', async () => {
    const env = { SOME_TOKEN: 'real-token-value' };
    const { folder, tool } = await withProject({ 'app.conf': 'token=real-token-value' }, { env });
    const { content } = await tool('read_file', { path: 'app.conf' });
    const write = (text) => tool('write_file', { path: 'app.conf', content: text });

    expect((await write(`old_${content}`)).error).toBe('PERMISSION_DENIED');
    expect(readFileSync(join(folder, 'app.conf'), 'utf8')).toBe('token=real-token-value');
    await write(`# New\n${content}`);
    expect(readFileSync(join(folder, 'app.conf'), 'utf8')).toBe('# New\ntoken=real-token-value');
  });

  it('refuses a folder, and more than 1 MB', async () => {
    const { tool } = await withProject({ 'src/a': '' });
    expect((await tool('write_file', { path: 'src', content: '' })).error).toBe('NOT_A_FILE');
    expect((await tool('write_file', { path: 'a', content: 'x'.repeat(2e6) })).error).toBe(
      'FILE_TOO_LARGE',
    );
  });
});

describe('ripgrep', () => {
  const FILES = {
    'src/a.ts': 'const a = 1;\n// TODO: first\n',
    'src/b.py': '# todo: second\n',
    '.github/ci.yml': '# TODO: hidden\n',
    'a.png': Buffer.concat([PICTURE, Buffer.from('TODO')]),
  };

  /** A PATH with what a search needs besides ripgrep. */
  function pathWithoutRipgrep() {
    const folder = temporaryFolder();
    symlinkSync(execFileSync('which', ['head'], { encoding: 'utf8' }).trim(), join(folder, 'head'));
    return folder;
  }

  it.each([
    ["the system's rg", () => process.env.PATH],
    ['no rg on the PATH', pathWithoutRipgrep],
    ['no programs at all', () => temporaryFolder()],
  ])('finds the same with %s', async (_name, path) => {
    const { tool } = await withProject(FILES, { env: { PATH: path() } });
    const files = async (input) =>
      (await tool('ripgrep', { pattern: 'todo', ...input })).matches.map(({ file }) => file);

    expect(await tool('ripgrep', { pattern: 'TODO: f\\w+$', path: 'src' })).toEqual({
      pattern: 'TODO: f\\w+$',
      path: 'src',
      matches: [{ file: 'src/a.ts', line: 2, content: '// TODO: first' }],
      count: 1,
      truncated: false,
    });
    expect(await files({})).toEqual(['.github/ci.yml', 'src/a.ts', 'src/b.py']);
    expect(await files({ caseSensitive: true })).toEqual(['src/b.py']);
    expect(await files({ fileType: '.ts' })).toEqual(['src/a.ts']);
    expect(await files({ path: 'src/b.py' })).toEqual(['src/b.py']);
    expect(await files({ pattern: 'absent' })).toEqual([]);
    expect(await files({ fileType: 'rs' })).toEqual([]);
    expect(await tool('ripgrep', { pattern: 'todo', maxResults: 2 })).toMatchObject({
      count: 2,
      truncated: true,
    });
    expect(await tool('ripgrep', { pattern: 'todo', maxResults: 3 })).toMatchObject({
      truncated: false,
    });
    expect((await tool('ripgrep', { pattern: 'a(' })).error).toBe('INVALID_INPUT');
    expect((await tool('ripgrep', { pattern: 'x', path: 'a.png' })).error).toBe('BINARY_FILE');
    expect((await tool('ripgrep', { pattern: 'x', path: 'none' })).error).toBe('FILE_NOT_FOUND');
  });

  it('finds a line in every saved form of a file', async () => {
    const { folder, tool } = await withProject();
    for (const [name, save] of SAVED_FORMS.filter(([form]) => form !== 'CR alone')) {
      writeFiles(folder, { 'a.txt': save('first\nthe café\nlast\n') });
      const { matches } = await tool('ripgrep', { pattern: 'café$', path: 'a.txt' });
      expect([name, matches]).toEqual([name, [{ file: 'a.txt', line: 2, content: 'the café' }]]);
    }
  });

  it('takes a pattern or a path that looks like an option or shell syntax as text', async () => {
    const { tool } = await withProject({ '--version': "--files 'a' `b`\n" });
    const { matches } = await tool('ripgrep', { pattern: "--files 'a' `b`", path: '--version' });
    expect(matches).toMatchObject([{ file: '--version', line: 1 }]);
  });

  it('skips what git ignores unless asked, and cuts a very long line', async () => {
    const { folder, tool } = await withProject({ 'logs/a.log': `needle ${'x'.repeat(1e6)}` });
    createRepository({ '.gitignore': 'logs\n' }, folder);

    expect((await tool('ripgrep', { pattern: 'needle' })).count).toBe(0);
    const { matches } = await tool('ripgrep', { pattern: 'needle', path: 'logs' });
    expect(matches[0].content).toMatch(/^needle x{292}…$/);
  });

  it('names each file so that read_file finds it', async () => {
    const { jeeves, folder } = await withProject(FILES);
    const { matches } = await jeeves.tool('ripgrep', {
      pattern: 'first',
      path: join(folder, 'src'),
    });
    expect(matches[0].file).toBe(join(folder, 'src/a.ts'));
  });
});

describe('send_file', () => {
  const send = async (jeeves, input) => {
    const { result, replies } = await attempt(jeeves, 'send_file', { agentId: 'api', ...input });
    return { result, reply: replies.find(({ file }) => file) };
  };

  it('sends a picture as it was at that moment, and clears the copy away later', async () => {
    const { jeeves, folder } = await withProject({ 'out/chart.png': PICTURE });
    const { result, reply } = await send(jeeves, { path: 'out/chart.png', caption: 'Last *week*' });
    writeFiles(folder, { 'out/chart.png': 'changed' });

    expect(result).toMatchObject({ sent: true });
    expect(reply).toMatchObject({ text: 'Last \\*week\\*', file: { name: 'chart.png' } });
    pruneSentFiles(jeeves.services.workspace, Date.now() + DAY);
    expect(readFileSync(reply.file.path)).toEqual(PICTURE);
    pruneSentFiles(jeeves.services.workspace, Date.now() + 8 * DAY);
    expect(existsSync(dirname(reply.file.path))).toBe(false);
  });

  it('masks known secrets in a text file', async () => {
    const env = { SOME_TOKEN: 'real-token-value' };
    const { jeeves } = await withProject({ 'app.log': 'using real-token-value\n' }, { env });
    const { reply } = await send(jeeves, { path: 'app.log' });
    expect(readFileSync(reply.file.path, 'utf8')).toBe('using [secret]\n');
  });

  it.each([
    ...SAVED_FORMS,
    ['Latin-1', (text) => Buffer.from(text, 'latin1')],
    ['a NUL', (text) => Buffer.from(`\0${text}`)],
  ])('changes only the secret in a file with %s', async (_name, save) => {
    const env = { SOME_TOKEN: 'real-token-value' };
    const { jeeves } = await withProject({ log: save('café\nusing real-token-value\n') }, { env });
    const { reply } = await send(jeeves, { path: 'log' });
    expect(readFileSync(reply.file.path)).toEqual(save('café\nusing [secret]\n'));
  });

  it('neither sends nor shows a secret in UTF-16 that lacks a BOM', async () => {
    const env = { SOME_TOKEN: 'real-token-value' };
    const log = Buffer.from('using real-token-value\r\n', 'utf16le');
    const { jeeves, tool } = await withProject({ log }, { env });
    const { result, reply } = await send(jeeves, { path: 'log' });

    expect(reply).toBeUndefined();
    expect(result.message).toMatch(/holds a secret.*Save it as UTF-8/);
    expect((await tool('read_file', { path: 'log' })).content).toBe('using [secret]\n');
  });

  it('explains a file that no chat would take', async () => {
    const { jeeves, folder, tool } = await withProject({ big: 'x', empty: '', small: 'x' });
    truncateSync(join(folder, 'big'), 60e6);

    expect((await send(jeeves, { path: 'big' })).result.error).toBe('FILE_TOO_LARGE');
    expect((await send(jeeves, { path: 'empty' })).result.error).toBe('EMPTY_FILE');
    expect((await tool('send_file', { path: 'small' })).error).toBe('NO_CONVERSATION');
  });
});
