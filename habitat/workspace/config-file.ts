import { basename } from 'node:path';
import { readFileSync } from 'node:fs';
import * as jsonc from 'jsonc-parser';
import { JeevesError, messageOf } from '../base/errors.ts';
import { readTextFile, stampOf, writeFileAtomic } from '../base/files.ts';
import { withLock } from '../base/locks.ts';
import { configSchema, type Config } from './schema/config.ts';

/** One change to the file. An undefined value removes the key, and an index of -1 appends. */
export interface ConfigEdit {
  path: (string | number)[];
  value: unknown;
}

const LARGEST_CONFIG = 2 * 1024 * 1024;
const EMPTY_CONFIG = '{\n  "agents": []\n}\n';

/** config.json as people keep it: edited by hand while Jeeves runs, comments and all. */
export class ConfigFile {
  readonly path: string;
  readonly #lockPath: string;
  #stamp: string | undefined;
  #lastGood: Config | undefined;
  #problem: JeevesError | undefined;

  constructor(path: string, lockPath: string) {
    this.path = path;
    this.#lockPath = lockPath;
  }

  /** The settings in force. While the file is broken, those are the last good ones. */
  current(): Config {
    const problem = this.problem();
    if (!this.#lastGood) throw problem;
    return this.#lastGood;
  }

  /** What is wrong with the file right now, if anything. */
  problem(): JeevesError | undefined {
    const stamp = stampOf(this.path);
    if (stamp === this.#stamp) return this.#problem;

    this.#stamp = stamp;
    try {
      this.#lastGood = this.#parse(this.#readText());
      this.#problem = undefined;
    } catch (error) {
      this.#problem = new JeevesError('CONFIG_INVALID', messageOf(error), { cause: error });
    }
    return this.#problem;
  }

  /** Saves the edits that `plan` makes from the file as it is now, and changes nothing else. */
  update(plan: (config: Config) => ConfigEdit[]): void {
    withLock(this.#lockPath, () => {
      const before = this.#readText();
      const after = plan(this.#parse(before)).reduce(applyEdit, before);
      if (after === before) return;

      this.#parse(after, 'The change was not saved.');
      writeFileAtomic(this.path, this.#inSavedStyle(after));
      this.#stamp = undefined;
    });
  }

  #readText(): string {
    const text = readTextFile(this.path);
    return text?.trim() ? text : EMPTY_CONFIG;
  }

  /** Gives text the BOM and the line ends of the file that it replaces. */
  #inSavedStyle(text: string): string {
    const saved = stampOf(this.path) ? readFileSync(this.path, 'utf8') : '';
    const bom = saved.startsWith('\ufeff') ? '\ufeff' : '';
    return bom + (saved.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
  }

  #parse(text: string, remedy = 'Correct that line; the file is left as it is.'): Config {
    const invalid = (offset: number, cause: string): JeevesError => {
      const line = text.slice(0, offset).split('\n').length;
      return new JeevesError('CONFIG_INVALID', `${this.path}, line ${line}: ${cause}. ${remedy}`);
    };
    if (text.length > LARGEST_CONFIG) throw invalid(0, `${basename(this.path)} is over 2 MB`);

    const errors: jsonc.ParseError[] = [];
    const tree = parseTree(text, errors);
    if (errors[0]) throw invalid(errors[0].offset, describeSyntaxError(errors[0]));
    if (!tree) throw invalid(0, 'expected settings in { }, nested no deeper than they need');

    const result = configSchema.safeParse(jsonc.getNodeValue(tree));
    if (!result.success) {
      const { path = [], message = 'invalid' } = result.error.issues[0] ?? {};
      const where = path.map(String).join('.') || 'the whole file';
      throw invalid(offsetOf(tree, path as jsonc.JSONPath), `${where}: ${message}`);
    }

    const ids = result.data.agents.map((agent) => agent.id.toLowerCase());
    const twin = ids.findIndex((id, index) => ids.indexOf(id) !== index);
    if (twin >= 0) {
      throw invalid(offsetOf(tree, ['agents', twin]), `two projects have the id "${ids[twin]}"`);
    }
    return result.data;
  }
}

function parseTree(text: string, errors: jsonc.ParseError[]): jsonc.Node | undefined {
  try {
    return jsonc.parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** "CommaExpected" reads as "comma expected". */
function describeSyntaxError({ error }: jsonc.ParseError): string {
  const name = jsonc.printParseErrorCode(error);
  if (name === 'InvalidSymbol') return 'unexpected text (keys and strings need double quotes)';
  return name.replace(/(?<=.)[A-Z]/g, ' $&').toLowerCase();
}

/** Where a value stands, or the nearest thing around it when it is missing. */
function offsetOf(tree: jsonc.Node, path: jsonc.JSONPath): number {
  const node = path.length > 0 ? jsonc.findNodeAtLocation(tree, path) : tree;
  return node?.offset ?? offsetOf(tree, path.slice(0, -1));
}

function applyEdit(text: string, { path, value }: ConfigEdit): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length, eol: '\n' };
  if (value === undefined) return removeValue(text, path);

  // Formatting only what was inserted leaves a neighbour on the same line as its owner wrote it.
  const [edit] = jsonc.modify(text, path, value, {});
  if (!edit) return text;
  const edited = jsonc.applyEdits(text, [edit]);
  const end = edit.offset + edit.content.length;
  const layout = jsonc
    .format(edited, { offset: edit.offset, length: edit.content.length }, formattingOptions)
    .filter(({ offset, length }) => offset >= edit.offset && offset + length <= end);
  return jsonc.applyEdits(edited, layout);
}

/** Cuts out a value and its comma. The library's own removal takes nearby comments with it. */
function removeValue(text: string, path: jsonc.JSONPath): string {
  const tree = parseTree(text, []);
  const found = tree && jsonc.findNodeAtLocation(tree, path);
  const node = found?.parent?.type === 'property' ? found.parent : found;
  if (!node?.parent) return text;

  const siblings = node.parent.children ?? [];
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
