const KEY_MARKER = 'PRIVATE KEY';
/** The lines of the longest RSA key. */
const MOST_KEY_LINES = 250;

/** Masks a file one line at a time. A line of a private key is masked along with those before it. */
export class LineMask {
  readonly #mask: (text: string) => string;
  /** The lines since a private key began, while it has not ended. */
  #key: string[] = [];

  constructor(mask = (text: string): string => text) {
    this.#mask = mask;
  }

  next(line: string): string {
    const earlier = this.#key.length;
    const masked = this.#mask([...this.#key, line].join('\n')).split('\n');
    this.skip(line);
    // A known secret of several lines becomes one mask.
    return masked.length === earlier + 1 ? (masked.at(-1) ?? '') : this.#mask(line);
  }

  /** Takes note of a line that is not shown. */
  skip(line: string): void {
    if (line.includes(KEY_MARKER)) {
      this.#key = line.lastIndexOf('-----BEGIN') > line.lastIndexOf('-----END') ? [line] : [];
    } else if (this.#key.length > 0) {
      const goesOn = this.#key.length < MOST_KEY_LINES && line.length < 200;
      this.#key = goesOn ? [...this.#key, line] : [];
    }
  }
}
