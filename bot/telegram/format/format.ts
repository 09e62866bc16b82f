import { isBlank, plain, untappable, type Formatted } from './formatted.ts';

/** Anything that the parser could take for syntax. */
const MARKUP = /[\\`*[|]|~~|<\S+>|&#?\w+;|(?<![A-Za-z\d])_|^[ \t]*(\d+[.)][ \t]+)*([#>+=-])/m;

/** The parser's time grows with the square of the marks, list items and nesting in one text. */
const MOST_MARKS = 4000;
const MOST_LIST_ITEMS = 1500;
const DEEP_NESTING = /^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){24}|^[ \t]{200}[-+*\d]/m;

/** Never fails: what cannot be parsed stays as it was written, with nothing in it to tap. */
export async function formatText(markdown: string): Promise<Formatted> {
  const source = markdown
    .toWellFormed()
    .replace(/\r\n?/g, '\n')
    .replace(/^\s*\n|^\ufeff+/, '')
    .trimEnd();
  if (!MARKUP.test(source)) return plain(source);
  if (isTooTangled(source)) return untappable(source);

  try {
    const { renderMarkdown } = await import('./markdown.ts');
    const formatted = await renderMarkdown(source);
    return isBlank(formatted.text) ? untappable(source) : formatted;
  } catch {
    return untappable(source);
  }
}

function isTooTangled(source: string): boolean {
  const count = (pattern: RegExp): number => source.match(pattern)?.length ?? 0;
  return (
    count(/(?<![\\\w])_|(?<!\\)(_(?!\w)|[*~[\]])/g) > MOST_MARKS ||
    count(/^[ \t]*([-+*]|\d+[.)]) /gm) > MOST_LIST_ITEMS ||
    DEEP_NESTING.test(source)
  );
}
