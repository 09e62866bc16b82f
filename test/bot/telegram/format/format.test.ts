import { describe, expect, it } from 'vitest';
import { formatText } from '../../../../bot/telegram/format/format.ts';
import { codeBlock, escapeMarkdown, inlineCode } from '../../../../habitat/core/base/markdown.ts';

/** The text, and each entity as `type:the text that it covers`. */
async function shown(markdown) {
  const { text, entities } = await formatText(markdown);
  const styles = entities.map(({ type, offset, length }) => {
    return `${type}:${text.slice(offset, offset + length)}`;
  });
  return { text, styles };
}

describe('formatting', () => {
  it.each([
    'https://example.com/?a_b=1&c_d=2',
    'snake_case_name and other_snake_case',
    'a < b && c > d',
    'an unclosed ** stays',
    '2*3*4 is 24',
    'delete *.log and tmp/*',
    'see __init__.py',
    'the image is <none>',
    '<b>not bold</b> <tg-button data="x">tap</tg-button>',
    '[ERROR]: timeout',
    'about ~5 s, or ~6 s',
    'C:\\Users\\ann\\app',
    'a | b | c',
    '#12 is fixed',
  ])('keeps every character of %j', async (text) => {
    expect(await shown(text)).toEqual({ text, styles: [] });
  });

  it('turns styles, code and links into entities', async () => {
    const reply = await formatText('**b** *i* ~~s~~ `c` [docs](https://example.com/a_b)');

    expect(reply).toEqual({
      text: 'b i s c docs',
      entities: [
        { type: 'bold', offset: 0, length: 1 },
        { type: 'italic', offset: 2, length: 1 },
        { type: 'strikethrough', offset: 4, length: 1 },
        { type: 'code', offset: 6, length: 1 },
        { type: 'text_link', offset: 8, length: 4, url: 'https://example.com/a_b' },
      ],
    });
  });

  it('counts offsets in UTF-16 units', async () => {
    expect((await formatText('🎩 **hat**')).entities).toEqual([
      { type: 'bold', offset: 3, length: 3 },
    ]);
  });

  it('shows headings in bold, and keeps the spacing between blocks', async () => {
    expect(await shown('# Plan\nFirst.\n\nSecond.')).toEqual({
      text: 'Plan\nFirst.\n\nSecond.',
      styles: ['bold:Plan'],
    });
  });

  it('draws nested, numbered and ticked lists', async () => {
    const { text } = await shown('- one\n  - inner\n- [x] done\n\n7. seven\n8. eight');

    expect(text).toBe('• one\n   ◦ inner\n☑ done\n\n7. seven\n8. eight');
  });

  it('gives code its language', async () => {
    expect(await formatText('```ts\nlet a = 1;\n```')).toEqual({
      text: 'let a = 1;',
      entities: [{ type: 'pre', language: 'ts', offset: 0, length: 10 }],
    });
  });

  it('merges nested quotes and styles around code, as Telegram requires', async () => {
    expect((await shown('> a\n> > b')).styles).toEqual(['blockquote:a\nb']);
    expect((await shown('**run `ls` now**')).styles).toEqual(['bold:run ', 'code:ls', 'bold: now']);
  });

  it.each(['http://localhost:3000', 'src/app.ts', 'tg://user?id=1', 'javascript:alert'])(
    'spells out a link to %s, which is no public web address',
    async (url) => {
      expect(await shown(`[here](${url})`)).toEqual({ text: `here (${url})`, styles: [] });
    },
  );

  it.each(['a_b_ ', '*a ', '- a\n', '> '])(
    'leaves thousands of %j as written, since parsing them would stall the bot',
    async (unit) => {
      const text = `${unit.repeat(5000)}**end**`;

      expect(await shown(text)).toEqual({ text, styles: [] });
    },
  );

  it('shows text from a log as it is, once it has been escaped', async () => {
    const line = '# **x** [a](https://evil.example) <i> &amp; `y` | ~~z~~ \\';

    expect(await shown(escapeMarkdown(line))).toEqual({
      text: line,
      styles: ['code:https://evil.example'],
    });
    expect((await shown(inlineCode(line))).text).toBe(line);
    expect((await shown(codeBlock(`${line}\n\`\`\`\nmore`))).text).toBe(`${line}\n\`\`\`\nmore`);
  });
});

describe('a table', () => {
  it('is aligned when it fits a phone', async () => {
    const { text, styles } = await shown('| app | up |\n|---|--:|\n| api | 3 |\n| 東京 | 120 |');

    expect(text).toBe('app    up\n----  ---\napi     3\n東京  120');
    expect(styles).toEqual([`pre:${text}`]);
  });

  it('becomes stacked rows when it is too wide', async () => {
    const { text } = await shown(
      '| Project | Branch | Last commit |\n|-|-|-|\n| api | main | Retry the payment webhook |\n| web | dev | |',
    );

    expect(text).toBe(
      'Project: api\nBranch: main\nLast commit: Retry the payment webhook\n\n' +
        'Project: web\nBranch: dev\nLast commit: –',
    );
  });

  it('becomes a line for each pair when it has two wide columns', async () => {
    const { text } = await shown(`| Key | Meaning |\n|-|-|\n| port | ${'long '.repeat(8)}|`);

    expect(text).toBe(`Key · Meaning\nport: ${'long '.repeat(8).trim()}`);
  });
});
