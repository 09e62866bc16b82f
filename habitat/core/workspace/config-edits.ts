// Edits to JSON with comments that leave every other byte as its owner wrote it.
import { isDeepStrictEqual } from 'node:util';
import * as jsonc from 'jsonc-parser';

/** One change to the file. An undefined value removes the key, and an index of -1 appends. */
export interface ConfigEdit {
  path: (string | number)[];
  value: unknown;
}

/** The edits that make one value another. An object is edited key by key, so its comments stay. */
export function editsBetween(
  path: ConfigEdit['path'],
  before: unknown,
  after: unknown,
): ConfigEdit[] {
  if (!isObject(before) || !isObject(after)) return [{ path, value: after }];

  return Object.keys({ ...before, ...after })
    .filter((key) => !isDeepStrictEqual(before[key], after[key]))
    .flatMap((key) =>
      editsBetween([...path, key], before[key], Object.hasOwn(after, key) ? after[key] : undefined),
    );
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function parseTree(text: string, errors: jsonc.ParseError[] = []): jsonc.Node | undefined {
  try {
    return jsonc.parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

export function applyEdit(text: string, { path, value }: ConfigEdit): string {
  const tree = parseTree(text);
  const key = path.at(-1);
  if (!tree || key === undefined) return text;

  const node = key === -1 ? undefined : jsonc.findNodeAtLocation(tree, path);
  if (value === undefined) return node ? remove(text, node) : text;
  if (node) return replace(text, node, value);

  const parentPath = path.slice(0, -1);
  const parent = jsonc.findNodeAtLocation(tree, parentPath);
  if (parent?.children) return append(text, parent, key, value);
  return applyEdit(text, {
    path: parentPath,
    value: typeof key === 'number' ? [value] : { [key]: value },
  });
}

function replace(text: string, { offset, length, parent }: jsonc.Node, value: unknown): string {
  const isInline = !parent?.parent || !sourceOf(text, parent.parent).includes('\n');
  const content = isInline ? JSON.stringify(value) : layOut(text, value, indentAt(text, offset));
  return jsonc.applyEdits(text, [{ offset, length, content }]);
}

/** The new entry comes after any comment on the last one, so that the comment keeps its place. */
function append(text: string, parent: jsonc.Node, key: string | number, value: unknown): string {
  const label = typeof key === 'string' ? `${JSON.stringify(key)}: ` : '';
  const last = parent.children?.at(-1);
  const lastEnd = last && last.offset + last.length;
  const hasTrailingComma = lastEnd !== undefined && commaAfter(text, lastEnd) !== undefined;

  const closing = parent.offset + parent.length - 1;
  const offset = text.slice(0, closing).trimEnd().length;
  const closesOnOwnLine = text.slice(offset, closing).includes('\n');
  const outer = indentAt(text, closesOnOwnLine ? closing : parent.offset);
  const inner = outer + indentUnit(text);

  let content = `\n${inner}${label}${layOut(text, value, inner)}`;
  if (last && !closesOnOwnLine) content = ` ${label}${JSON.stringify(value)}`;
  if (hasTrailingComma) content += ',';
  if (!last && !closesOnOwnLine) content += `\n${outer}`;

  const added = text.slice(0, offset) + content + text.slice(offset);
  if (lastEnd === undefined || hasTrailingComma) return added;
  return `${added.slice(0, lastEnd)},${added.slice(lastEnd)}`;
}

/** Cuts out a value and its comma. The library's own removal takes nearby comments with it. */
function remove(text: string, found: jsonc.Node): string {
  const node = found.parent?.type === 'property' ? found.parent : found;
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const end = node.offset + node.length;
  const comma =
    commaAfter(text, end) ?? (previous && commaAfter(text, previous.offset + previous.length));

  // The line break before it goes too, unless that is what ends a comment.
  const lead = /\n[ \t]*$/.exec(text.slice(0, node.offset))?.[0].length ?? 0;
  const start = /^,?[ \t]*\n/.test(text.slice(end)) ? node.offset - lead : node.offset;
  const cuts = [{ offset: start, length: end - start, content: '' }];
  if (comma !== undefined) cuts.push({ offset: comma, length: 1, content: '' });
  return jsonc.applyEdits(text, cuts);
}

function commaAfter(text: string, offset: number): number | undefined {
  const scanner = jsonc.createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

function layOut(text: string, value: unknown, indent: string): string {
  return JSON.stringify(value, null, indentUnit(text)).replaceAll('\n', `\n${indent}`);
}

function sourceOf(text: string, { offset, length }: jsonc.Node): string {
  return text.slice(offset, offset + length);
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1))?.[0] ?? '';
}

function indentUnit(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
}
