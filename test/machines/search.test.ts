// The bridge's search beside ripgrep's, on the same files.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { serveOnLoopback } from '../../bot/selftest/stand-ins/loopback.ts';
import { HabitatBridgeClient } from '../../habitat/machines/bridge-client.ts';
import { LocalSource } from '../../habitat/machines/local-source.ts';
import { RemoteSource } from '../../habitat/machines/remote-source.ts';
import { search } from '../../habitat/machines/search.ts';
import { startServer, TOKEN } from '../sandbox/support.ts';
import { writeFiles } from '../support/folders.ts';
import { createRepository } from '../support/git.ts';
import { PICTURE } from '../support/saved-forms.ts';

it('a read-only bridge finds just what ripgrep finds here', async () => {
  const folder = createRepository({ '.gitignore': 'logs\n*.tmp\n', 'src/.gitignore': '!*.tmp' });
  writeFiles(folder, {
    '.env': 'needle',
    '.env.example': 'needle',
    'a.tmp': 'needle',
    'a.png': Buffer.concat([PICTURE, Buffer.from('needle')]),
    'config/credentials.yml': 'needle',
    'logs/app.log': 'needle\n\0\0\nthe last needle\n',
    'src.txt': `NEEDLE ${'x'.repeat(5000)}`,
    'src/a.tmp': 'hay\r\nneedle\r\n',
    'src/b.tsx': Buffer.from('\ufeffhay\ncafé needle\n', 'utf16le'),
  });
  symlinkSync('src', join(folder, 'link'));
  const { url } = await startServer(folder, ['--read-only']);
  const near = new LocalSource(folder);
  const far = new RemoteSource(new HabitatBridgeClient({ url, token: TOKEN }), folder);

  for (const [query, places] of [
    [{}, '.env.example:1 src/a.tmp:2 src/b.tsx:2 src.txt:1'],
    [{ pattern: 'needle$', path: 'src' }, 'src/a.tmp:2 src/b.tsx:2'],
    [{ pattern: 'NEEDLE', caseSensitive: true }, 'src.txt:1'],
    [{ pattern: 'CAFÉ', fileType: 'ts' }, 'src/b.tsx:2'],
    [{ pattern: 'caf\\w\\W', fileType: 'typescript' }, 'src/b.tsx:2'],
    [{ pattern: '^[\\w-]{4} n' }, 'src/b.tsx:2'],
    [{ path: 'logs/app.log' }, 'logs/app.log:1 logs/app.log:3'],
    [{ maxResults: 1 }, '.env.example:1'],
  ] as const) {
    const request = {
      pattern: 'needle',
      path: '.',
      caseSensitive: false,
      maxResults: 100,
      mask: (line) => line,
      ...query,
    };
    const found = await search(far, request);
    expect(found.matches.map(({ file, line }) => `${file}:${line}`).join(' ')).toBe(places);
    expect(found).toEqual(await search(near, request));
  }
});

it('a bridge that has no search yet is named as too old', async () => {
  // This is how the first release's bridge answers.
  const error = { code: -32602, message: 'unknown tool "fs_search"' };
  const old = await serveOnLoopback(() => Response.json({ jsonrpc: '2.0', id: 1, error }));
  onTestFinished(() => old.close());

  await expect(new HabitatBridgeClient(old).search({ pattern: 'a' })).rejects.toMatchObject({
    code: 'BRIDGE_OUTDATED',
    message: expect.stringContaining('Upgrade it'),
  });
});
