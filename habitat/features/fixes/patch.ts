// Reading git's patches, and showing one without its secrets.
import { MASK, type Masker } from '../../core/base/masking.ts';
import { isSecretPath } from '../../core/base/paths.ts';

export interface PatchedFile {
  path: string;
  isNew: boolean;
  /** The id of its new content, unless that is as it was. */
  blob?: string;
  /** The lines that were added and removed, without their signs. */
  added: string;
  removed: string;
}

/** Every line of a file's content has a sign in front, so none can pass for one of these. */
const FILE_START = /(?<=^|\n)(?=diff --git )/;
const HUNKS_START = '\n@@ ';
const GAP = /\n… \d+ bytes left out …\n/;

/** Whether the patch was too long, and lost its middle. */
export function isCut(patch: string): boolean {
  return GAP.test(patch);
}

export function filesOf(patch: string): PatchedFile[] {
  return patch.split(FILE_START).flatMap((section) => {
    const { path, header, lines } = readSection(section);
    const withSign = (sign: string): string =>
      lines.flatMap((line) => (line.startsWith(sign) ? line.slice(1) : [])).join('\n');
    const isNew = header.includes('\nnew file mode ');
    const blob = /^index \w+\.\.(\w+)/m.exec(header)?.[1];
    return path ? { path, isNew, blob, added: withSign('+'), removed: withSign('-') } : [];
  });
}

/**
 * Gives each hidden text a number of its own, as in `[secret 2]`. With one mask for all, a line
 * whose secret changed, or was overwritten by a mask, would look the same on both sides.
 */
export function maskPatch(patch: string, masker: Masker): string {
  const numbers = new Map<string, number>();
  const maskOf = (text: string): string => {
    if (!numbers.has(text)) numbers.set(text, numbers.size + 1);
    return `${MASK.slice(0, -1)} ${numbers.get(text)}]`;
  };
  const maskLine = (line: string): string =>
    line.length > 1 ? line.slice(0, 1) + maskOf(line.slice(1)) : line;
  const maskLines = (text: string): string =>
    text
      .split('\n')
      .map((line, index) => (index === 0 ? maskOf(line) : maskLine(line)))
      .join('\n');

  const maskSection = (section: string): string => {
    const { path, header, lines } = readSection(section);
    if (!isSecretPath(path) || lines.length === 0) return section;
    // Git copies a line of the file to the end of a hunk's heading.
    const hide = (line: string): string => /^@@ .*? @@/.exec(line)?.[0] ?? maskLine(line);
    return [header, ...lines.map(hide)].join('\n');
  };

  return patch
    .split(FILE_START)
    .map(maskSection)
    .join('')
    .split(MASK)
    .map((part) => replaceHidden(part, masker.text(part), maskLines))
    .join(MASK);
}

/** Finds what each mask stands for by the text around it, and puts `replace` of that in its place. */
function replaceHidden(text: string, masked: string, replace: (hidden: string) => string): string {
  const [first = '', ...pieces] = masked.split(MASK);
  let position = first.length;
  const rest = pieces.map((piece, index) => {
    const isLast = index === pieces.length - 1;
    const end = isLast ? text.length - piece.length : text.indexOf(piece, position + 1);
    const hidden = text.slice(position, end);
    position = end + piece.length;
    return replace(hidden) + piece;
  });
  return first + rest.join('');
}

function readSection(section: string): { path: string; header: string; lines: string[] } {
  const hunks = section.indexOf(HUNKS_START);
  const header = hunks < 0 ? section : section.slice(0, hunks);
  // Without renames, the first line names the same path twice: `a/PATH b/PATH`.
  const names = /^diff --git ([^\n]*)/.exec(header)?.[1] ?? '';
  const path = names.slice((names.length + 1) / 2).replace(/^"?b\/|"$/g, '');
  return { path, header, lines: hunks < 0 ? [] : section.slice(hunks + 1).split('\n') };
}
