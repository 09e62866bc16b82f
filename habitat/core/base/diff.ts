/** Past this many changed lines, finding the shortest diff takes longer than it is worth. */
const MOST_EDITS = 2000;

/** The change from one text to another, as a person would approve it. No changed line is left out. */
export async function unifiedDiff(before: string, after: string): Promise<string> {
  const { structuredPatch } = await import('diff');
  const options = { context: 3, maxEditLength: MOST_EDITS };
  const hunks = structuredPatch('', '', before, after, '', '', options)?.hunks;

  // A phone has no rows to spare for headers, or for notes about the final newline.
  const lines = hunks?.flatMap((hunk) => [
    ...(hunk.oldStart > 1 ? [`@@ line ${hunk.oldStart} @@`] : []),
    ...hunk.lines.filter((line) => !line.startsWith('\\')),
  ]) ?? [...marked('-', before), ...marked('+', after)];
  return lines.map(showHidden).join('\n');
}

/** A carriage return, an escape code or a change of direction could hide part of a line. */
function showHidden(line: string): string {
  return line.replace(
    /(?!\t)[\p{Cc}\p{Bidi_Control}\u{e0000}-\u{e007f}]/gu,
    (character) => `<U+${character.codePointAt(0)?.toString(16).toUpperCase()}>`,
  );
}

function marked(sign: string, text: string): string[] {
  if (text === '') return [];
  return text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => sign + line);
}
