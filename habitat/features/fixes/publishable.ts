// Words that leave with a push may be read by anyone, so they hold no secret and nobody's address.
import { MASK, type Masker } from '../../core/base/masking.ts';

const WITHHELD = 'REDACTED';

/** It starts only at the start of a word, which keeps it linear. A URL's `user@host` is none. */
const ADDRESS =
  /(?<![\p{L}\d_.%+-])[\p{L}\d_.%+-]{1,64}(?<!:\/\/[^\s/@]{1,128})@(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}(?![\p{L}\d])/gu;
/** The user of a git URL, and a picture such as `logo@2x.png`. */
const NO_ADDRESS = /^git@|@\d(\.\d)?x\.\w+$/;

export function addressesIn(text: string): string[] {
  return [...new Set(text.match(ADDRESS))].filter((address) => !NO_ADDRESS.test(address));
}

/** A text as a commit or a pull request may carry it. */
export function publishable(text: string, masker: Masker): string {
  return masker
    .output(text)
    .replaceAll(MASK, WITHHELD)
    .replace(ADDRESS, (address) => (NO_ADDRESS.test(address) ? address : WITHHELD));
}
