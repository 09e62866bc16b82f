// The value of one key in front matter. Quotes around a whole value, blocks (`|`, `>`) and lists in
// brackets are left to the YAML library. Everything else is text, exactly as it was typed.
import { quoteKey } from './spelling.ts';

/**
 * - `word`: a name, a path, a number or a switch. Any `#` after a space begins a comment.
 * - `text`: a sentence. A `#` begins a comment only where it stands alone, so `PR #12` stays.
 * - `prose`: a sentence in which no `#` begins a comment.
 * - `words`, `lines`: a list of words, and of texts.
 */
export type FieldKind = 'word' | 'text' | 'prose' | 'words' | 'lines';

export interface Line {
  number: number;
  indent: number;
  /** Without the white space around it. */
  text: string;
}

const BLOCK = /^[|>][\d+-]{0,2}(?:\s+#.*)?$/;
const BULLET = /^(?:[-*•+](?:\s+|$)|-(?=\p{L}))/u;
/** One quoted string as YAML has it, with nothing after it but comments. */
const QUOTED = /^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')\s*(?:#|$)/s;
const IN_QUOTES = /^(?:"(.*)"|'(.*)'|“([^“”]*)”)$/s;
const WORD_COMMENT = /(?:^|\s)#/;
const TEXT_COMMENT = /(?:^|\s)#+(?:$|\s(?!\d))|\s\s#(?!\d)/;

/** `remarks` gains a sentence for each comment that could as well be part of the text. */
export async function readValue(
  lines: Line[],
  kind: FieldKind,
  remarks: string[],
): Promise<string | string[]> {
  if (kind === 'lines') return readList(lines, 'text', remarks);
  if (kind === 'words') {
    const items = await readList(lines, 'word', remarks);
    return items.flatMap((item) => item.split(/[\s,]+/)).filter(Boolean);
  }
  const isList = kind === 'text' && BULLET.test(contentOf(lines.slice(1))[0]?.text ?? '');
  return isList && !lines[0]?.text
    ? (await readList(lines, kind, remarks)).join(' ')
    : readScalar(lines, kind, remarks);
}

async function readList(lines: Line[], kind: FieldKind, remarks: string[]): Promise<string[]> {
  const [first, ...rest] = lines;
  const hasBullets = rest.some(({ text }) => BULLET.test(text));
  // Before a list, `#anything` is a comment and no item.
  const isComment = hasBullets && first?.text.startsWith('#');
  const all = isComment || !first?.text ? rest : lines;

  const opening = contentOf(all)[0]?.text ?? '';
  const bracketed = opening.startsWith('[') && (await readBrackets(contentOf(all), kind));
  if (bracketed) return bracketed;

  const items: Line[][] = [];
  let itemIndent = -1;
  for (const line of all) {
    const item = items.at(-1);
    const isDeeper = line.indent > itemIndent;
    const isInBlock = BLOCK.test(item?.[0]?.text ?? '') && (isDeeper || !line.text);
    if (item && (isInBlock || (isDeeper && !BULLET.test(line.text)))) {
      item.push(line);
    } else if (line.text && !line.text.startsWith('#')) {
      items.push([{ ...line, text: line.text.replace(BULLET, '') }]);
      itemIndent = line.indent;
    }
  }

  const texts = await Promise.all(items.map((item) => readScalar(item, kind, remarks)));
  return texts
    .flatMap((text) => text.split('\n'))
    .flatMap((line) => line.trim().replace(/^- /, '') || []);
}

/** `[a, "b, c"]`. Undefined for a sentence that only begins with a bracket. */
async function readBrackets(lines: Line[], kind: FieldKind): Promise<string[] | undefined> {
  const source = textOf(lines);
  // YAML would cut "PR #12" short, so such a `#` is hidden from it.
  const end = kind === 'text' ? source.lastIndexOf(']') + 1 : 0;
  const hidden = source.slice(0, end).replace(/#(?=\S)/g, '\ue000') + source.slice(end);
  const value = await readYaml(hidden);
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) {
    return value.map((item: string) => item.replaceAll('\ue000', '#'));
  }
  const [, inside] = /^\[([^[\]]*)\]$/.exec(source) ?? [];
  return inside?.split(',').flatMap((item) => item.trim().replace(IN_QUOTES, '$1$2$3') || []);
}

async function readScalar(lines: Line[], kind: FieldKind, remarks: string[]): Promise<string> {
  const start = lines.findIndex(({ text }) => text);
  const [first, ...rest] = lines.slice(Math.max(0, start));
  if (!first) return '';

  const isBlock = BLOCK.test(first.text);
  if (isBlock || QUOTED.test(textOf([first, ...rest]))) {
    const indented = rest.map(({ indent, text }) => ' '.repeat(indent + 1) + text);
    const value = await readYaml([first.text, ...indented].join('\n'));
    if (typeof value === 'string') return value.trim();
    if (isBlock) return textOf(rest).trim();
  }

  const kept = kind === 'prose' ? [first, ...contentOf(rest)] : [first, ...rest];
  const text = kept.flatMap((line) => withoutComment(line, kind, remarks) || []).join(' ');
  if (/^(?:~|null)$/.test(text)) return '';

  // Quotes that YAML refuses, as in 'Don't' or "C:\work", still only wrap the text.
  const inner = IN_QUOTES.exec(text)?.slice(1).join('');
  return inner !== undefined && !/(?:^|\s)["']|["'](?:\s|$)/.test(inner) ? inner : text;
}

function withoutComment({ number, text }: Line, kind: FieldKind, remarks: string[]): string {
  if (kind === 'prose') return text;

  // A `#` inside quotes or backticks is being talked about.
  const bare = text.replace(/`[^`]*`|"[^"]*"/g, (quoted) => '_'.repeat(quoted.length));
  const start = bare.search(kind === 'word' ? WORD_COMMENT : TEXT_COMMENT);
  if (start < 0) return text;

  const comment = text.slice(start);
  if (kind === 'text' && /^ #+ \S/.test(comment)) {
    remarks.push(
      `line ${number}: ${quoteKey(comment.trim())} is read as a comment. If it is one, put two spaces before it. If not, put the text in quotes.`,
    );
  }
  return text.slice(0, start).trim();
}

export function textOf(lines: Line[]): string {
  return lines.map(({ text }) => text).join('\n');
}

/** Without blank lines and those that hold only a comment. */
function contentOf(lines: Line[]): Line[] {
  return lines.filter(({ text }) => text && !/^#(?!\d)/.test(text));
}

/** Every scalar stays a string. Undefined when YAML would refuse or drop any of it. */
async function readYaml(source: string): Promise<unknown> {
  const { parseDocument, visit, isAlias } = await import('yaml');
  const document = parseDocument(source, { schema: 'failsafe', prettyErrors: false });
  let isPlain = document.errors.length === 0;
  visit(document, {
    Node(_key, node) {
      if (isAlias(node) || node.anchor || node.tag) isPlain = false;
    },
  });
  return isPlain ? document.toJS() : undefined;
}
