import { parse, type ParseError } from 'jsonc-parser';
import { JeevesError } from '../base/errors.ts';
import { liveFile, rewriteTextFile } from '../base/files.ts';
import { withLock } from '../base/locks.ts';
import { isObject } from './config-edits.ts';

type SecretValues = Readonly<Record<string, string>>;

export const SECRET_NAME = /^(?!__proto__$)[A-Za-z_]\w{0,127}$/;
const LONGEST_SECRET = 64 * 1024;

/** secrets.json: a map from names to values that only its owner can read. */
export class SecretStore {
  /** The same object for as long as the file stays the same. */
  readonly all: () => SecretValues;
  readonly #path: string;
  readonly #lockPath: string;

  constructor(path: string, lockPath: string) {
    this.#path = path;
    this.#lockPath = lockPath;
    this.all = liveFile(path, (text) => parseSecrets(text, path));
  }

  names(): string[] {
    return Object.keys(this.all()).sort();
  }

  get(name: string): string | undefined {
    const values = this.all();
    return Object.hasOwn(values, name) ? values[name] : undefined;
  }

  set(name: string, value: string): void {
    // Neither message repeats its input, which may be a value typed in the wrong place.
    if (!SECRET_NAME.test(name)) {
      const message = 'Name a secret like a variable: letters, digits and _, such as DATABASE_URL.';
      throw new JeevesError('INVALID_INPUT', message);
    }
    if (value === '' || value.length > LONGEST_SECRET) {
      throw new JeevesError('INVALID_INPUT', 'A secret needs a value, of at most 64 KB.');
    }
    withLock(this.#lockPath, () => this.#save({ ...this.all(), [name]: value }));
  }

  /** Returns whether there was such a secret. */
  remove(name: string): boolean {
    return withLock(this.#lockPath, () => {
      const { [name]: removed, ...rest } = this.all();
      if (typeof removed !== 'string') return false;
      this.#save(rest);
      return true;
    });
  }

  #save(values: SecretValues): void {
    rewriteTextFile(this.#path, `${JSON.stringify(values, null, 2)}\n`);
  }
}

function parseSecrets(text: string | undefined, path: string): SecretValues {
  if (!text?.trim()) return {};

  const errors: ParseError[] = [];
  const values: unknown = parse(text, errors, { allowTrailingComma: true });
  const isMap = isObject(values) && Object.values(values).every((v) => typeof v === 'string');
  if (errors.length > 0 || !isMap) {
    const line = text.slice(0, errors[0]?.offset ?? 0).split('\n').length;
    throw new JeevesError(
      'SECRETS_INVALID',
      `${path}, line ${line}: expected { "NAME": "value" }. Correct it; the file is left as it is.`,
    );
  }
  return values as SecretValues;
}
