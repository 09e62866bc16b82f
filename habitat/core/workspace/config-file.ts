import { basename } from 'node:path';
import * as jsonc from 'jsonc-parser';
import { JeevesError, messageOf } from '../base/errors.ts';
import { readTextFile, rewriteTextFile, stampOf } from '../base/files.ts';
import { withLock } from '../base/locks.ts';
import { applyEdit, parseTree, type ConfigEdit } from './config-edits.ts';
import { ConfigReading, type Remark } from './config-reading.ts';
import type { Config, ConfigSchema } from './config.ts';

const LARGEST_CONFIG = 2 * 1024 * 1024;
const MOST_REMARKS = 50;
const NOT_OPENED = 'Correct that line; the file is left as it is.';
const NOT_SAVED = 'The change was not saved.';
const EMPTY_CONFIG = '{\n  "agents": []\n}\n';

/** Something that the owner wrote to no effect. */
export interface Unread {
  /** Names the file, the line and what may have been meant. */
  text: string;
  /** Set when `correctKey` can mend it. */
  rename?: { from: string; to: string };
}

/** config.json as people keep it: edited by hand while Jeeves runs, comments and all. */
export class ConfigFile {
  readonly path: string;
  readonly schema: ConfigSchema;
  readonly #lockPath: string;
  #stamp: string | undefined;
  #lastGood: Config | undefined;
  #unread: Unread[] = [];
  #problem: JeevesError | undefined;

  constructor(path: string, lockPath: string, schema: ConfigSchema) {
    this.schema = schema;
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
      const text = this.#readText();
      const { config, reading } = this.#parse(text);
      this.#lastGood = config;
      this.#unread = reading
        .unread()
        .slice(0, MOST_REMARKS)
        .map((remark) => ({
          text: `${basename(this.path)}, ${describeRemark(text, remark)}`,
          rename: remark.rename,
        }));
      this.#problem = undefined;
    } catch (error) {
      this.#problem = new JeevesError('CONFIG_INVALID', messageOf(error), { cause: error });
    }
    return this.#problem;
  }

  /** The keys that look like a setting and have no effect. */
  unread(): Unread[] {
    return this.problem() ? [] : this.#unread;
  }

  /** Saves the edits that `plan` makes from the file as it is now, and changes nothing else. */
  update(plan: (config: Config) => ConfigEdit[]): void {
    this.#rewrite((before) => {
      let text = before;
      for (const edit of plan(this.#parse(before).config)) {
        const edits = this.#read(text, NOT_SAVED).spell(edit);
        if (!Array.isArray(edits)) throw this.#invalid(text, edits, NOT_SAVED);
        text = edits.reduce(applyEdit, text);
      }
      return text;
    });
  }

  /** Gives a near miss the name that it was taken to mean, and returns that name. */
  correctKey(typed: string): string | undefined {
    let meant: string | undefined;
    this.#rewrite((before) => {
      const remarks = this.#parse(before).reading.unread();
      const edits = remarks.flatMap(({ offset, rename }) => {
        if (rename?.from !== typed) return [];
        meant = rename.to;
        return { offset, length: rename.length, content: JSON.stringify(rename.to) };
      });
      return jsonc.applyEdits(before, edits);
    });
    return meant;
  }

  #rewrite(change: (text: string) => string): void {
    withLock(this.#lockPath, () => {
      const before = this.#readText();
      const after = change(before);
      if (after === before) return;

      this.#parse(after, NOT_SAVED);
      rewriteTextFile(this.path, after);
      this.#stamp = undefined;
    });
  }

  /** A file with nothing in it but comments, or none at all, has no settings yet. */
  #readText(): string {
    const text = readTextFile(this.path) ?? '';
    return jsonc.stripComments(text).trim() ? text : `${text.trim()}\n${EMPTY_CONFIG}`.trimStart();
  }

  #parse(text: string, remedy = NOT_OPENED): { config: Config; reading: ConfigReading } {
    const reading = this.#read(text, remedy);
    if ('fault' in reading.result) throw this.#invalid(text, reading.result.fault, remedy);
    return { config: reading.result.config, reading };
  }

  #read(text: string, remedy: string): ConfigReading {
    const invalid = (offset: number, cause: string): JeevesError =>
      this.#invalid(text, { offset, text: cause }, remedy);
    if (text.length > LARGEST_CONFIG) throw invalid(0, `${basename(this.path)} is over 2 MB`);

    const errors: jsonc.ParseError[] = [];
    const tree = parseTree(text, errors);
    if (errors[0]) throw invalid(errors[0].offset, describeSyntaxError(errors[0]));
    if (!tree) throw invalid(0, 'expected settings in { }, nested no deeper than they need');
    return new ConfigReading(tree, this.schema);
  }

  #invalid(text: string, remark: Remark, remedy: string): JeevesError {
    const cause = describeRemark(text, remark).replace(/\.$/, '');
    return new JeevesError('CONFIG_INVALID', `${this.path}, ${cause}. ${remedy}`);
  }
}

function describeRemark(file: string, { offset, text }: Remark): string {
  return `line ${file.slice(0, offset).split('\n').length}: ${text}`;
}

/** "CommaExpected" reads as "comma expected". */
function describeSyntaxError({ error }: jsonc.ParseError): string {
  const name = jsonc.printParseErrorCode(error);
  if (name === 'InvalidSymbol') return 'unexpected text (keys and strings need double quotes)';
  return name.replace(/(?<=.)[A-Z]/g, ' $&').toLowerCase();
}
