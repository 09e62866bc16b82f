// Secret files that were committed. A sandbox has them, since a project's tests may need them and
// git would give them up anyway, so their lines are masked in what its commands print.
import { MASK, SHORTEST_MASKED_SECRET } from '../base/masking.ts';

const MOST_LINES = 2000;
/** `NAME=`, `export NAME=`, `"name": ` and `//registry/:_authToken=`. */
const SETTING = /^(.{1,100}?(?:=|":) *)([^=].*)$/;
const SECRET_NAME = /key|token|secret|passw/i;
/** A shorter value is likely a word, such as `postgres`, that other output needs. */
const SHORTEST_LONE_VALUE = 12;

/** Returns a function that hides the lines of `secretText`, and keeps the name of each setting. */
export function maskOfSecretFiles(secretText: string): (output: string) => string {
  const lines = [...new Set(secretText.split('\n').map((line) => line.trim()))]
    .filter((line) => line.length >= SHORTEST_MASKED_SECRET)
    .slice(0, MOST_LINES)
    .map((line) => {
      const [, name = '', value = ''] = SETTING.exec(line) ?? [];
      return { line, name, value: value.replace(/^["']|["',]+$/g, '') };
    });
  const values = lines
    .filter(({ name, value }) => SECRET_NAME.test(name) && value.length >= SHORTEST_LONE_VALUE)
    .map(({ value }) => value);

  // grep, diff and their like put something in front of a line, and nothing after it.
  const endingOf = (text: string): string => text.slice(-SHORTEST_MASKED_SECRET);
  const byEnding = Map.groupBy(lines, ({ line }) => endingOf(line));
  const maskLine = (text: string): string => {
    const printed = text.trimEnd();
    const found = byEnding.get(endingOf(printed))?.find(({ line }) => printed.endsWith(line));
    return found ? printed.slice(0, -found.line.length) + found.name + MASK : text;
  };
  return (output) =>
    values.reduce(
      (masked, value) => masked.replaceAll(value, MASK),
      output.split('\n').map(maskLine).join('\n'),
    );
}
