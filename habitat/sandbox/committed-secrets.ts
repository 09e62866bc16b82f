// Secret files that were committed. A sandbox has them, since a project's tests may need them and
// git would give them up anyway, so their lines and values are masked in what its commands print.
import { MASK, Masker, SHORTEST_MASKED_SECRET } from '../core/base/masking.ts';
import { isPublicName, secretsAmong } from '../core/base/masking/settings.ts';

const MOST_LINES = 2000;
/** `NAME=`, `export NAME=`, `"name": `, `name: ` and `//registry/:_authToken=`. */
const SETTING = /^(.{0,100}?([\w.-]{1,100})["']? ?(=|: ) *)([^=].*)$/;
/** Comments, headings and brackets are not masked, since other files have them too. */
const STRUCTURE = /^(?:#|\[|---|[^A-Za-z\d]*$)|[:{[]$/;
/** A shorter value is masked only if its name sounds secret, as it may be an ordinary word. */
const SHORTEST_LONE_VALUE = 16;

/** Returns a function that hides what `secretText` holds, and keeps the name of each setting. */
export function maskOfSecretFiles(secretText: string): (output: string) => string {
  const all = [...new Set(secretText.split('\n').map((line) => line.trim()))]
    .filter((line) => line.length >= SHORTEST_MASKED_SECRET)
    .filter((line) => line.includes('=') || !STRUCTURE.test(line))
    .slice(0, MOST_LINES)
    .map((line) => {
      const [, start = '', name = '', sign, quoted = ''] = SETTING.exec(line) ?? [];
      const value = /^(["'])(.*?)\1/.exec(quoted)?.[2] ?? quoted.split(' #')[0] ?? '';
      const secrets = secretsAmong({ [name]: value });
      const isLone = value.length >= SHORTEST_LONE_VALUE && !/[\s/]/.test(value);
      if (isLone && sign === '=' && !isPublicName(name)) secrets.push({ value });
      return { line, start, secrets, isData: sign === ': ' };
    });
  const secrets = all.flatMap((line) => line.secrets);
  const masker = new Masker(() => secrets);
  // YAML and JSON have lines such as `apiVersion: v1`, which say nothing secret.
  const lines = all.filter((line) => !line.isData || line.secrets.length > 0);

  // grep, diff and their like put something in front of a line, and nothing after it.
  const endingOf = (text: string): string => text.slice(-SHORTEST_MASKED_SECRET);
  const byEnding = Map.groupBy(lines, ({ line }) => endingOf(line));
  const maskLine = (text: string): string => {
    const printed = text.trimEnd();
    const found = byEnding.get(endingOf(printed))?.find(({ line }) => printed.endsWith(line));
    return found ? printed.slice(0, -found.line.length) + found.start + MASK : text;
  };
  return (output) => masker.known(output.split('\n').map(maskLine).join('\n'));
}
