import { basename } from 'node:path';
import { readFileSync } from 'node:fs';
import * as jsonc from 'jsonc-parser';
import { JeevesError, messageOf } from '../base/errors.ts';
import { readTextFile, stampOf, writeFileAtomic } from '../base/files.ts';
import { withLock } from '../base/locks.ts';
import { encodeLike } from '../base/text.ts';
import { applyEdit, parseTree, type ConfigEdit } from './config-edits.ts';
import { configSchema, type Config } from './schema/config.ts';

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
      const saved = stampOf(this.path) ? readFileSync(this.path) : undefined;
      writeFileAtomic(this.path, encodeLike(saved, after));
      this.#stamp = undefined;
    });
  }

  /** A file with nothing in it but comments, or none at all, has no settings yet. */
  #readText(): string {
    const text = readTextFile(this.path) ?? '';
    return jsonc.stripComments(text).trim() ? text : `${text.trim()}\n${EMPTY_CONFIG}`.trimStart();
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

    const result = configSchema.safeParse(valueOf(tree));
    if (!result.success) {
      const { path = [], message = 'invalid' } = result.error.issues[0] ?? {};
      const where = path.map(String).join('.') || 'the whole file';
      throw invalid(offsetOf(tree, path as jsonc.JSONPath), `${where}: ${message}`);
    }

    const repeated = [
      repeatedSetting(tree, result.data),
      ...result.data.agents.map((agent, index) =>
        repeatedSetting(jsonc.findNodeAtLocation(tree, ['agents', index]), agent),
      ),
    ].find(Boolean);
    if (repeated) throw invalid(repeated.offset, `"${repeated.value}" is given twice`);

    const ids = result.data.agents.map((agent) => agent.id.toLowerCase());
    const twin = ids.findIndex((id, index) => ids.indexOf(id) !== index);
    if (twin >= 0) {
      throw invalid(offsetOf(tree, ['agents', twin]), `two projects have the id "${ids[twin]}"`);
    }
    return result.data;
  }
}

/** People write `null` for a setting that they mean to leave out. */
function valueOf(node: jsonc.Node): unknown {
  const children = node.children ?? [];
  if (node.type === 'array') return children.map(valueOf);
  if (node.type !== 'object') return node.value;

  return Object.fromEntries(
    children.flatMap(({ children: [key, value] = [] }) =>
      key && value && value.type !== 'null' ? [[key.value, valueOf(value)]] : [],
    ),
  );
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

/** JSON lets the second of two equal keys win, which would drop the first without a word. */
function repeatedSetting(object: jsonc.Node | undefined, known: object): jsonc.Node | undefined {
  const keys = (object?.children ?? []).flatMap((property) => property.children?.[0] ?? []);
  return keys.find(
    ({ value }, index) =>
      Object.hasOwn(known, value) && keys.findIndex((key) => key.value === value) !== index,
  );
}
