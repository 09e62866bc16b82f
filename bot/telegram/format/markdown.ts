// Markdown to text and entities. This module and its parser load with the first reply that has markup.
import type * as md from 'mdast';
import { fromMarkdown, type Extension } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import { TAPPABLE_MARK } from '../../../habitat/internal.ts';
import { code, join, link, plain, pre, quote, styled, untappable } from './formatted.ts';
import type { Formatted } from './formatted.ts';
import { layOutTable, type Measure } from './table.ts';

/** These would swallow text such as `<none>` or `[ERROR]: timeout`. Telegram finds bare URLs itself. */
const UNWANTED_SYNTAX = [
  ['htmlFlow', 'htmlText', 'definition', 'codeIndented'],
  ['gfmFootnoteDefinition', 'gfmFootnoteCall', 'gfmPotentialFootnoteCall'],
  ['emailAutolink', 'protocolAutolink', 'wwwAutolink'],
].flat();

/** Where in a text node a backslash stood before a character. The parser itself forgets that. */
const ESCAPES = new WeakMap<md.Text, Set<number>>();
const NOTE_ESCAPES: Extension = {
  exit: {
    characterEscapeValue(token) {
      const node = this.stack.at(-1) as md.Text;
      ESCAPES.set(node, (ESCAPES.get(node) ?? new Set()).add(node.value.length));
      this.config.exit.data?.call(this, token);
    },
  },
};

const PARSER_OPTIONS = {
  extensions: [gfm({ singleTilde: false }), { disable: { null: UNWANTED_SYNTAX } }],
  mdastExtensions: [...gfmFromMarkdown().filter(({ transforms }) => !transforms), NOTE_ESCAPES],
};

const STYLES = { strong: 'bold', emphasis: 'italic', delete: 'strikethrough' } as const;
const LANGUAGE = /^[\w+#.-]{1,32}$/;
/** Telegram refuses a link whose host has no dot, such as localhost. */
const PUBLIC_URL = /^https?:\/\/[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S{0,1000})?$/i;

export async function renderMarkdown(source: string): Promise<Formatted> {
  const mayHaveWideCells = source.includes('|') && /[^\n -~]/.test(source);
  const measure: Measure = mayHaveWideCells
    ? (await import('string-width')).default
    : (text) => text.length;

  return new Renderer(source, measure).blocks(fromMarkdown(source, PARSER_OPTIONS).children, 0);
}

class Renderer {
  readonly #source: string;
  readonly #measure: Measure;

  constructor(source: string, measure: Measure) {
    this.#source = source;
    this.#measure = measure;
  }

  /** Blocks keep the writer's spacing: a blank line between them only where there was one. */
  blocks(nodes: md.RootContent[], depth: number): Formatted {
    return join(
      nodes.flatMap((node, index) => {
        const rendered = this.#node(node, depth);
        const above = nodes[index - 1]?.position?.end.line;
        if (above === undefined) return [rendered];
        return [(node.position?.start.line ?? 0) - above > 1 ? '\n\n' : '\n', rendered];
      }),
    );
  }

  #node(node: md.RootContent, depth = 0): Formatted {
    switch (node.type) {
      case 'text':
        return textOf(node);
      case 'break':
        return plain('\n');
      case 'inlineCode':
        return code(node.value);
      case 'paragraph':
        return this.#inline(node);
      case 'heading':
        return styled('bold', this.#inline(node));
      case 'strong':
      case 'emphasis':
      case 'delete':
        return this.#style(node);
      case 'link':
        return linkTo(node.url, this.#inline(node));
      case 'image':
        return linkTo(node.url, plain(node.alt ?? ''));
      case 'code':
        return codeBlock(node);
      case 'blockquote':
        return quote(this.blocks(node.children, depth));
      case 'list':
        return this.blocks(node.children, depth + 1);
      case 'listItem':
        return join([this.#marker(node, depth), this.blocks(node.children, depth)]);
      case 'thematicBreak':
        return plain('———');
      case 'table': {
        const rows = node.children.map((row) => row.children.map((cell) => this.#inline(cell)));
        return layOutTable(rows, node.align ?? [], this.#measure);
      }
      default:
        return plain(this.#sourceOf(node));
    }
  }

  #inline(parent: md.Parent): Formatted {
    return join(
      parent.children.map((child) =>
        // A table cell has no other way to hold two lines.
        parent.type === 'tableCell' && child.type === 'text' && /<br/i.test(child.value)
          ? child.value.replace(/<br ?\/?>/gi, '\n')
          : this.#node(child),
      ),
    );
  }

  #style(node: md.Strong | md.Emphasis | md.Delete): Formatted {
    const content = this.#inline(node);
    const written = this.#sourceOf(node);
    const before = this.#source[(node.position?.start.offset ?? 0) - 1] ?? '';
    if (!isAccidental(written, before)) return styled(STYLES[node.type], content);

    const marks = written.slice(0, node.type === 'emphasis' ? 1 : 2);
    return join([marks, content, marks]);
  }

  /** Numbers stay as written, since they may name something. */
  #marker(item: md.ListItem, depth: number): string {
    const number = /^\d+[.)]/.exec(this.#sourceOf(item))?.[0];
    const box = item.checked == null ? undefined : item.checked ? '☑' : '☐';
    const bullet = number || box ? undefined : depth > 1 ? '◦' : '•';
    const indent = '   '.repeat(Math.min(depth - 1, 4));
    return `${indent}${[number, box, bullet].filter(Boolean).join(' ')} `;
  }

  #sourceOf({ position }: md.Node): string {
    return this.#source.slice(position?.start.offset, position?.end.offset);
  }
}

/** `escapeMarkdown` escapes the first mark of each word that must not be tapped. */
function textOf(node: md.Text): Formatted {
  const escapes = ESCAPES.get(node);
  if (!escapes) return plain(node.value);
  return untappable(node.value, (word, offset) =>
    word.split('').some((mark, at) => TAPPABLE_MARK.test(mark) && escapes.has(offset + at)),
  );
}

/** `2*3*4`, `*.log and tmp/*` and `__init__.py` parse as styles, but every character is meant. */
function isAccidental(written: string, before: string): boolean {
  return /[A-Za-z\d/=]/.test(before) || /^(\*\.\w|__\w+__$)/.test(written);
}

function linkTo(url: string, label: Formatted): Formatted {
  if (label.text.trim() === '' || label.text === url.replace(/^mailto:/, '')) {
    return plain(label.text.trim() || url);
  }
  if (PUBLIC_URL.test(url)) return link(label, url);
  return url ? join([label, ` (${url})`]) : label;
}

function codeBlock({ lang, meta, value }: md.Code): Formatted {
  const language = lang && LANGUAGE.test(lang) ? lang : undefined;
  // Anything more after the fence is text that the writer put on the wrong line.
  const stray = language && !meta && value ? '' : [lang, meta].filter(Boolean).join(' ');
  return pre([stray, value].filter(Boolean).join('\n'), stray ? undefined : language);
}
