import { truncateSync } from 'node:fs';
import { expect, it } from 'vitest';
import { LocalSource } from '../../habitat/machines/local-source.ts';
import { readPage } from '../../habitat/machines/pages.ts';
import { temporaryFolder } from '../support/folders.ts';
import { SAVED_FORMS } from '../support/saved-forms.ts';

class CountingSource extends LocalSource {
  bytesRead = 0;

  override async read(path, offset, length) {
    const bytes = await super.read(path, offset, length);
    this.bytesRead += bytes.length;
    return bytes;
  }
}

const sourceWith = (content) => new CountingSource(temporaryFolder({ file: content }));

it.each(SAVED_FORMS)('pages of a long file with %s join to the whole', async (_name, save) => {
  const lines = Array.from({ length: 9000 }, (_, n) => `${n} ${'é-'.repeat(n % 40)}`);
  const source = sourceWith(save(`${lines.join('\n')}\n`));

  const pages = [];
  for (let page = { endLine: 0, hasMore: true }; page.hasMore; pages.push(page)) {
    page = await readPage(source, 'file', { offset: page.endLine, maxCharacters: 90_000 });
  }
  expect(
    pages
      .map(({ content }) => content)
      .join('\n')
      .replace(/\n$/, ''),
  ).toBe(lines.join('\n'));
  expect(pages.map(({ totalLines }) => totalLines)).toEqual(pages.map(() => 9000));
});

it('reads only the start of a huge file for its first page', async () => {
  const source = sourceWith('a line\n'.repeat(5000));
  truncateSync(source.localPathOf('file'), 2 ** 32);

  const page = await readPage(source, 'file', { limit: 2 });
  expect(page).toEqual({ content: 'a line\na line', startLine: 0, endLine: 2, hasMore: true });
  expect(source.bytesRead).toBeLessThan(1e6);
});

it('cuts a very long line between characters, says so, and goes on after it', async () => {
  const source = sourceWith(`${'✓'.repeat(1e6)}\nnext\n`);

  expect(await readPage(source, 'file')).toMatchObject({
    content: expect.stringMatching(/^✓{1000,15000}…$/),
    note: 'Line 1 is very long, and was cut.',
    hasMore: true,
  });
  expect((await readPage(source, 'file', { offset: 1 })).content).toBe('next\n');
});

it('masks a secret before a cut can split it', async () => {
  const mask = (text) => text.replaceAll('secret-value', '***');
  const source = sourceWith('secret-value '.repeat(10));
  expect((await readPage(source, 'file', { mask, maxCharacters: 10 })).content).not.toContain(
    'sec',
  );
});
