import * as fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { describe, expect, it } from 'vitest';
import { codeBlock, escapeMarkdown, inlineCode } from '../../../habitat/core/base/markdown.ts';
import { nearestName } from '../../../habitat/core/base/suggest.ts';
import {
  clip,
  clipMiddle,
  findUrls,
  formatBytes,
  plural,
  stripColours,
} from '../../../habitat/core/base/text.ts';

describe('plain text', () => {
  it('drops colour codes and keeps their text', () => {
    expect(stripColours('\u001b[1;31mERROR\u001b[0m [db]')).toBe('ERROR [db]');
  });
});

describe('shortening', () => {
  it('stays within the limit and never splits a character', async () => {
    const texts = fc.string({ unit: 'binary', maxLength: 40 });
    await fc.assert(
      fc.property(texts, fc.integer({ min: 1, max: 30 }), (text, limit) => {
        expect(clip(text, limit).length).toBeLessThanOrEqual(limit);
        expect(clip(text, limit).isWellFormed()).toBe(true);
        expect(clipMiddle(text, limit).isWellFormed()).toBe(true);
      }),
    );
  });

  it('says how much of the middle is gone', () => {
    expect(clipMiddle('0123456789', 4)).toBe('01\n… 6 characters left out …\n89');
  });

  it('words counts and sizes', () => {
    expect([plural(1, 'file'), plural(12_000, 'file')]).toEqual(['1 file', '12,000 files']);
    expect([0, 1536, 2 ** 30].map(formatBytes)).toEqual(['0 B', '1.5 KB', '1 GB']);
  });
});

describe('URLs in a message', () => {
  it.each([
    ['Clone https://example.com/a/b.git.', 'https://example.com/a/b.git'],
    ['(see https://example.com/a)', 'https://example.com/a'],
    ['https://example.com/wiki/A_(b), please', 'https://example.com/wiki/A_(b)'],
    ['from git@example.com:org/app.git as "App"', 'git@example.com:org/app.git'],
  ])('finds the one in "%s"', (text, url) => {
    expect(findUrls(text)).toContain(url);
  });
});

describe('Markdown', () => {
  const marks = ['*', '_', '`', '```', '[', '](x)', '<b>', '&amp;', '\\', '#', '-', '1.', '>', '!'];
  const words = fc.array(fc.constantFrom(...marks, 'a', 'b c'), { minLength: 1, maxLength: 12 });
  const line = words.map((parts) => parts.join(''));
  const firstBlock = (markdown) => fromMarkdown(markdown).children[0];

  it('keeps any line as the text that it was', async () => {
    await fc.assert(
      fc.property(line, (text) => {
        expect(firstBlock(escapeMarkdown(text)).children).toMatchObject([
          { type: 'text', value: text },
        ]);
        expect(firstBlock(`see ${inlineCode(text)}`).children[1]).toMatchObject({ value: text });
      }),
    );
  });

  it('lets no text close its own code block', async () => {
    await fc.assert(
      fc.property(fc.array(line, { minLength: 1 }), (lines) => {
        const { children } = fromMarkdown(codeBlock(lines.join('\n')));
        expect(children).toMatchObject([{ type: 'code', value: lines.join('\n') }]);
      }),
    );
  });
});

describe('suggestions', () => {
  it.each([
    ['apii', 'api'],
    ['Twitter', 'twitter-feed'],
    ['websiet', 'website'],
    ['database', undefined],
    ['x', undefined],
  ])('takes "%s" for %s', (typed, meant) => {
    expect(nearestName(typed, ['api', 'twitter-feed', 'website'])).toBe(meant);
  });
});
