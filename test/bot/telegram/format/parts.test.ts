import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkText } from '../../../../bot/selftest/stand-ins/telegram-rules.ts';
import { formatText } from '../../../../bot/telegram/format/format.ts';
import { isBlank, join } from '../../../../bot/telegram/format/formatted.ts';
import { partsOf, REPEAT_MARK } from '../../../../bot/telegram/format/parts.ts';
import { splitMessage } from '../../../../bot/telegram/format/split.ts';
import { codeBlock, escapeMarkdown } from '../../../../habitat/core/base/markdown.ts';

const textsOf = (parts) => parts.map(({ content }) => content.text);
const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join('\n');

describe('a long reply', () => {
  it('of code is cut at line ends, is code in every part, and joins to the original', async () => {
    const code = lines(300, (n) => `if (a${n} < b && c) x = "<&>";`.padEnd(29));
    const parts = await partsOf({ text: codeBlock(code, 'js') });

    expect(parts).toHaveLength(3);
    expect(textsOf(parts).join('\n')).toBe(code);
    for (const { text, entities } of parts.map(({ content }) => content)) {
      expect(entities).toEqual([{ type: 'pre', language: 'js', offset: 0, length: text.length }]);
    }
  });

  it('is cut between paragraphs when that takes no more messages', async () => {
    const paragraph = lines(30, () => 'x'.repeat(99));

    expect(textsOf(await partsOf({ text: `${paragraph}\n\n${paragraph}` }))).toEqual([
      paragraph,
      paragraph,
    ]);
  });

  it('is cut inside a paragraph when that saves a message', async () => {
    const paragraph = lines(25, () => 'x'.repeat(99));

    expect(await partsOf({ text: [paragraph, paragraph, paragraph].join('\n\n') })).toHaveLength(2);
  });

  it.each(['👨‍👩‍👧‍👦', '🇬🇧', 'e\u0301\u0323'])('is never cut inside %s', async (character) => {
    const text = character.repeat(Math.ceil(9000 / character.length));
    const parts = textsOf(await partsOf({ text }));

    expect(parts.join('')).toBe(text);
    expect(parts.map((part) => part.replaceAll(character, ''))).toEqual(['', '', '']);
  });

  it('is cut where it would pass a hundred entities', async () => {
    const parts = await partsOf({ text: lines(150, (n) => `**${n}**`) });

    expect(parts.map(({ content }) => content.entities.length)).toEqual([100, 50]);
  });

  it('of more than four messages comes as a file with an excerpt', async () => {
    const text = lines(400, (n) => `Line ${n} ${'word '.repeat(9)}`);
    const [part, ...others] = await partsOf({ text });

    expect(others).toEqual([]);
    expect(part.file).toEqual({ name: 'reply.md', content: text });
    expect(part.content.text).toMatch(/^Line 0 .*The whole reply is in the file\.$/s);
  });

  it.each([
    ['diff', 'changes.diff', 500],
    ['log', 'output.log', 500],
    ['log', 'output.log', 5000],
  ])(
    'with a long %s has that as %s, and keeps the words around it',
    async (language, name, count) => {
      const listing = lines(count, (n) => `+ entry ${n}`);
      const parts = await partsOf({ text: `Before.\n${codeBlock(listing, language)}\nAfter.` });

      expect(parts).toHaveLength(1);
      expect(parts[0].file).toEqual({ name, content: `${listing}\n` });
      expect(parts[0].content.text).toMatch(/^Before\.\n.*\nAfter\.$/s);
    },
  );

  it('shows the end of a long log, where the news is', async () => {
    const [{ content }] = await partsOf({
      text: codeBlock(
        lines(900, (n) => `entry ${n}`),
        'log',
      ),
    });

    expect(content.text).toContain('entry 899');
    expect(content.text).not.toContain('entry 0\n');
  });

  it('stays one message when it is a card, so that it can be edited', async () => {
    const parts = await partsOf({ text: lines(100, () => 'x'.repeat(60)), card: 'status' });

    expect(parts.map(({ isMain, file }) => [isMain, file?.name])).toEqual([
      [true, undefined],
      [undefined, 'reply.md'],
    ]);
  });
});

describe('for any input', () => {
  const RUNS = { numRuns: Number(process.env.FORMAT_RUNS ?? 250), seed: 4 };
  const marks = '** * _ __ ~~ ` ``` \\ < > & [ ] ](https://example.com/a_b) ](x) ![ | <br>';
  const blocks = '```js\n,```log\n,```\n,> ,- ,  - ,- [x] ,1. ,# ,---\n,|-|-|\n,| a | b |\n,\n,';
  const oddities = ['\r\n', ' ', '    ', '\t', '👨‍👩‍👧', '🇬🇧', '東', '\u200b', '\ud83d', '\0'];
  const syntax = fc.constantFrom(
    ...marks.split(' '),
    ...blocks.split(',').map((start) => `\n${start}`),
    ...oddities,
  );
  const word = fc.stringMatching(/^[A-Z]{1,12}$/);
  const repeated = (piece, most) =>
    fc.tuple(piece, fc.integer({ min: 1, max: most })).map(([text, times]) => text.repeat(times));
  const phrase = fc
    .array(fc.oneof(syntax, word), { maxLength: 30, size: 'max' })
    .map((all) => all.join(''));
  const markdown = fc
    .array(fc.oneof({ arbitrary: phrase, weight: 4 }, repeated(phrase, 60)), { maxLength: 6 })
    .map((all) => all.join(''));
  const anyText = fc.oneof(
    markdown,
    fc.string({ unit: 'binary' }),
    repeated(fc.string({ unit: 'grapheme' }), 900),
  );
  const visible = (text) =>
    Array.from(text)
      .filter((point) => !isBlank(point))
      .join('');

  it('each part is valid for Telegram, even with the mark of a repeat', async () => {
    const property = fc.asyncProperty(anyText, fc.boolean(), async (text, isCard) => {
      const parts = await partsOf({ text, card: isCard ? 'card' : undefined });

      expect(parts.filter(({ isMain }) => isMain)).toHaveLength(1);
      expect(parts.filter(({ file }) => !file).length).toBeLessThanOrEqual(4);
      for (const { content, file } of parts) {
        for (const { text, entities } of [content, join([REPEAT_MARK, content])]) {
          checkText(file ? 'caption' : 'message', text, entities);
        }
      }
    });
    await fc.assert(property, RUNS);
  });

  it('every letter is shown, in its order', async () => {
    const property = fc.asyncProperty(markdown, async (source) => {
      const { text, entities } = await formatText(source);
      // The word after a fence names the language. Stacked tables repeat their headings.
      const languages = entities.map(({ language = '' }) => language).join('');
      const count = (where, letter) => where.split(letter).length - 1;

      for (const letter of new Set(source.match(/[A-Z東]/g))) {
        expect(count(text + languages, letter)).toBeGreaterThanOrEqual(count(source, letter));
      }
      if (!source.includes('|') && !/[A-Z]/.test(languages)) {
        expect(text.match(/[A-Z]/g)).toEqual(source.match(/[A-Z]/g));
      }
    });
    await fc.assert(property, RUNS);
  });

  it('splitting loses no visible character', async () => {
    const property = fc.asyncProperty(
      anyText,
      fc.integer({ min: 40, max: 4096 }),
      async (text, limit) => {
        const whole = await formatText(text.slice(0, 30 * limit));
        const parts = splitMessage(whole, limit);

        expect(visible(parts.map((part) => part.text).join(''))).toBe(visible(whole.text));
        expect(Math.max(0, ...parts.map((part) => part.text.length))).toBeLessThanOrEqual(limit);
      },
    );
    await fc.assert(property, RUNS);
  });

  it('escaped text stays text', async () => {
    const property = fc.asyncProperty(markdown, async (source) => {
      const line = source.slice(0, 3000).toWellFormed().replaceAll('\0', '');
      const { text, entities } = await formatText(escapeMarkdown(line));

      expect(entities.filter(({ type }) => type !== 'code')).toEqual([]);
      expect(visible(text)).toBe(visible(line));
    });
    await fc.assert(property, RUNS);
  });
});
