// Reads secrets as people type or paste them. No message repeats its input, which may be a value.
import { JeevesError } from '../base/errors.ts';
import { plainForm, unquoted, withoutEndPunctuation } from '../base/typing.ts';

export interface TypedSecret {
  name: string;
  value: string;
}

/** What comes before the name in a shell, or in `jeeves secrets`. */
const VERBS = /^(?:(?:set|add|export)\s+)+/i;
/** `NAME value`, `NAME=value`, `NAME = value` and `NAME: value`. */
const NAME_AND_VALUE = /^([^\s=]+?)(?:=|:?\s+(?:=\s+)?)(.+)$/s;
const ASSIGNMENT = /^(?:export\s+)?[A-Za-z_]\w*=[^=]/;
const QUOTED_BEFORE_COMMENT = /^("[^"]*"|'[^']*')\s+#.*$/;

/** One secret, or several lines of a .env file. Empty when there is no name or no value. */
export function readSecrets(text: string): TypedSecret[] {
  const all = text.replace(VERBS, '');
  const lines = all
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'));
  const isFile = lines.length > 0 && lines.every((line) => ASSIGNMENT.test(line));

  return (isFile ? lines : [all]).flatMap((entry) => {
    const [, name, typed] = NAME_AND_VALUE.exec(entry.replace(VERBS, '')) ?? [];
    return name && typed ? { name: plainForm(name), value: readValue(typed) } : [];
  });
}

function readValue(typed: string): string {
  const inner = unquoted(withoutEndPunctuation(typed.replace(QUOTED_BEFORE_COMMENT, '$1')));
  // In `"a" or "b"`, the first quote and the last are no pair.
  const value = inner === undefined || inner.includes(typed.charAt(0)) ? typed : inner;
  if (plainForm(value) === value) return value;

  throw new JeevesError(
    'INVALID_INPUT',
    'Nothing was stored: the value holds a curly quote, a long dash or an unseen character, which ' +
      'a phone may have put there. Paste the plain value, or use `jeeves secrets set NAME`.',
  );
}
