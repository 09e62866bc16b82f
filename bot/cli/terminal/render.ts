// Markdown as a terminal shows it. Lists, quotes and tables already read well, so the source is
// kept as it is written, and only the parts that need it are rewritten.
import { styleText } from 'node:util';
import type { Nodes } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import wrapAnsi from 'wrap-ansi';
import { stripColours } from '../../../habitat/internal.ts';

type Style = Parameters<typeof styleText>[0];

const ESCAPE = /\\([!-/:-@[-`{-~])/g;
const CONTROL = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Parsing can take quadratic time, so anything longer is shown as it is. */
const LONGEST_PARSED = 100_000;

/** Text from a log or a model must not move the cursor, or it could rewrite an approval card. */
export function harmless(text: string): string {
  return stripColours(text).replaceAll('\r\n', '\n').replace(CONTROL, '\ufffd');
}

/** For a pipe: still Markdown, but without the backslashes that keep `a_b` from being emphasis. */
export function renderPlain(markdown: string): string {
  return render(markdown, () => undefined);
}

/** For a screen: bold, colour and indentation in place of the marks. */
export function renderStyled(markdown: string, width = process.stdout.columns || 80): string {
  return render(markdown, (node, inner) => {
    // In a list, later lines start under the first.
    const indent = ' '.repeat((node.position?.start.column ?? 1) - 1);
    switch (node.type) {
      case 'paragraph':
        return inner().replace(/^(?!\s*\|).+/gm, (line) => wrap(line, width, indent));
      case 'heading':
      case 'strong':
        return paint('bold', inner());
      case 'emphasis':
        return paint('italic', inner());
      case 'inlineCode':
        return paint('cyan', node.value);
      case 'link':
        return inner() === node.url ? node.url : `${inner()} (${harmless(node.url)})`;
      case 'code': {
        const lines = node.value.split('\n').map((line) => paint(colourOf(line, node.lang), line));
        return `  ${lines.join(`\n${indent}  `)}`;
      }
      default:
        return undefined;
    }
  });
}

/** Styles each line by itself, because lines are printed one at a time. */
export function paint(style: Style, text: string): string {
  return text.replace(/.+/g, (line) => styleText(style, line));
}

/** Breaks prose between words. A long word, such as a URL, stays whole so that it can be copied. */
function wrap(line: string, width: number, indent: string): string {
  const [, margin = '', words = ''] = /^( *)(.*)/s.exec(line) ?? [];
  return margin + wrapAnsi(words, width - indent.length).replaceAll('\n', `\n${indent}`);
}

function colourOf(line: string, language: string | null | undefined): Style {
  if (language !== 'diff') return 'cyan';
  if (line.startsWith('+')) return 'green';
  return line.startsWith('-') ? 'red' : 'dim';
}

/** `rewrite` gives the text of a node, or undefined to keep its source. */
function render(
  markdown: string,
  rewrite: (node: Nodes, inner: () => string) => string | undefined,
): string {
  const source = harmless(markdown);
  if (source.length > LONGEST_PARSED) return source;

  const startOf = (node: Nodes): number => node.position?.start.offset ?? 0;
  const endOf = (node: Nodes): number => node.position?.end.offset ?? 0;

  const visit = (node: Nodes): string => {
    const children: Nodes[] = 'children' in node ? node.children : [];
    const rewritten = rewrite(node, () => children.map(visit).join(''));
    if (rewritten !== undefined) return rewritten;

    let text = '';
    let offset = startOf(node);
    for (const child of children) {
      text += source.slice(offset, startOf(child)) + visit(child);
      offset = endOf(child);
    }
    text += source.slice(offset, endOf(node));
    return node.type === 'text' ? text.replace(ESCAPE, '$1') : text;
  };

  try {
    return visit(fromMarkdown(source)).trimEnd();
  } catch (error) {
    // Nested deeper than the stack.
    if (error instanceof RangeError) return source;
    throw error;
  }
}
