export const MASK = '[secret]';

/** Shorter values would blank out ordinary words and numbers. */
export const SHORTEST_MASKED_SECRET = 6;

/** Hides known secret values. It guards against accidents, and is no boundary. */
export class Masker {
  readonly #readSecrets: () => readonly string[];
  #known: readonly string[] | undefined;
  #forms: string[] = [];

  /** `readSecrets` returns the same array for as long as the secrets stay the same. */
  constructor(readSecrets: () => readonly string[]) {
    this.#readSecrets = readSecrets;
  }

  text(text: string): string {
    return hide(text, this.#currentForms());
  }

  /** For whatever an app or a command printed. */
  output(text: string): string {
    return this.text(text);
  }

  /** The secret values that a text holds, each exactly as it stands there. */
  secretsIn(text: string): string[] {
    return this.#currentForms().filter((form) => text.includes(form));
  }

  /** A copy of JSON-like data, with every string and key masked. */
  value<T>(value: T): T {
    const forms = this.#currentForms();
    const visit = (item: unknown): unknown => {
      if (typeof item === 'string') return hide(item, forms);
      if (Array.isArray(item)) return item.map(visit);
      if (typeof item !== 'object' || item === null) return item;
      if ('toJSON' in item && typeof item.toJSON === 'function') return visit(item.toJSON());
      return Object.fromEntries(
        Object.entries(item).map(([key, inner]) => [hide(key, forms), visit(inner)]),
      );
    };
    return visit(value) as T;
  }

  /** For text that is still being written: holds back an ending that could grow into a secret. */
  unfinished(text: string): string {
    const forms = this.#currentForms();
    const masked = hide(text, forms);
    const longest = forms[0]?.length ?? 0;

    for (let start = Math.max(0, masked.length - longest); start < masked.length; start++) {
      const ending = masked.slice(start);
      if (forms.some((form) => form.startsWith(ending))) return masked.slice(0, start);
    }
    return masked;
  }

  #currentForms(): string[] {
    const secrets = this.#readSecrets();
    if (secrets !== this.#known) {
      this.#known = secrets;
      // Longest first, so that a secret which contains another is hidden whole.
      this.#forms = [...new Set(secrets.flatMap(formsOf))].sort((a, b) => b.length - a.length);
    }
    return this.#forms;
  }
}

/** A value as it is, and as it looks in JSON, a URL, escaped Markdown and line-by-line output. */
function formsOf(secret: string): string[] {
  const longLines = secret.split(/\r?\n/).filter((line) => line.length >= 20);
  return [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret.toWellFormed()),
    secret.replace(/[\\`*_[\]<>~|&]/g, '\\$&'),
    ...longLines,
  ].filter(() => secret.length >= SHORTEST_MASKED_SECRET);
}

function hide(text: string, forms: string[]): string {
  return forms.reduce((masked, form) => masked.replaceAll(form, MASK), text);
}
