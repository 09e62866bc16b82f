import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { renderPlain, renderStyled } from '../../../bot/cli/terminal/render.ts';
import { codeBlock, escapeMarkdown } from '../../../habitat/core/base/markdown.ts';

const onScreen = (markdown) => stripVTControlCharacters(renderStyled(markdown));

describe('Markdown in a terminal', () => {
  it('shows styles without their marks, and a link with its address', () => {
    const markdown = '## Status\n**api** is *up*: `main`, [docs](https://example.com/a_b)';

    expect(onScreen(markdown)).toBe('Status\napi is up: main, docs (https://example.com/a_b)');
  });

  it('keeps lists, quotes and tables as they were written', () => {
    const markdown = '- one\n  still one\n- two\n\n> a\n> b\n\n| a | b |\n|---|---|\n| 1 | 2 |';

    expect(onScreen(markdown)).toBe(markdown);
  });

  it('wraps prose between words, under its bullet, and never code, a table or a URL', () => {
    const whole = '| a long cell | another |\n\nhttps://example.com/a/long/path';
    const markdown = `- one **two** three four\n\n${whole}\n\n${codeBlock('a long line of code')}`;

    expect(stripVTControlCharacters(renderStyled(markdown, 15))).toBe(
      `- one two three\n  four\n\n${whole}\n\n  a long line of code`,
    );
  });

  it('leaves every character of code alone, closed or not', () => {
    expect(onScreen(codeBlock('rm a\\_b\n  **c**'))).toBe('  rm a\\_b\n    **c**');
    expect(onScreen('```sh\nls *')).toBe('  ls *');
  });

  it('gives a pipe the Markdown, without its escapes', () => {
    expect(renderPlain('**my\\_app** `a\\_b`')).toBe('**my_app** `a\\_b`');
  });

  it('gives back any escaped line as it was', async () => {
    await fc.assert(
      fc.property(fc.string({ unit: 'grapheme-ascii' }), (text) => {
        expect(renderPlain(escapeMarkdown(text.trim()))).toBe(text.trim());
      }),
    );
  });

  it.each(['rm -rf /\u001b[2K\rls', 'a\u001b]0;title\u0007', 'a\u202eb\u009b2J', '&#27;[2J'])(
    'lets nothing in %j move the cursor or reorder text',
    (text) => {
      for (const shown of [renderPlain(text), renderStyled(text)]) {
        expect(shown).not.toMatch(/[\p{Cc}\u202e]/u);
      }
    },
  );
});
