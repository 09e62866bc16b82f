// A log or diff that is longer than a message reads better as a file. It is taken out before the
// Markdown is parsed, so its size costs nothing.
import { clip, codeBlock, plural, type ReplyFile } from '../../../habitat/internal.ts';
import { LONGEST_MESSAGE } from './split.ts';

const FENCE = /^(`{3,}|~{3,})([^`]*)$/;
const EXCERPT = 600;
const FILE_FOR_LANGUAGE = new Map([
  ['diff', 'changes.diff'],
  ['patch', 'changes.diff'],
  ['log', 'output.log'],
]);

/** Replaces the first long listing with an excerpt. */
export function withoutLongListing(markdown: string): { text: string; file?: ReplyFile } {
  if (markdown.length <= LONGEST_MESSAGE) return { text: markdown };

  const lines = markdown.split('\n');
  for (const { start, end, language } of fencedBlocks(lines)) {
    const name = FILE_FOR_LANGUAGE.get(language);
    const listing = lines.slice(start + 1, end);
    const content = `${listing.join('\n')}\n`;
    if (!name || content.length <= LONGEST_MESSAGE) continue;

    // A log's newest lines are at its end.
    const isLog = language === 'log';
    const shown = isLog ? firstLines(listing.toReversed()).reverse() : firstLines(listing);
    const note = `_The ${isLog ? 'end' : 'start'} of ${plural(listing.length, 'line')}. The file has all._`;
    const excerpt = [codeBlock(shown.join('\n'), language), note];
    const text = [lines.slice(0, start), excerpt, lines.slice(end + 1)].flat().join('\n');
    return { text, file: { name, content } };
  }
  return { text: markdown };
}

/** The lines of each block's two fences. */
function* fencedBlocks(
  lines: string[],
): Generator<{ start: number; end: number; language: string }> {
  let open: { start: number; fence: string; language: string } | undefined;
  for (const [index, line] of lines.entries()) {
    const [, fence, info = ''] = FENCE.exec(line) ?? [];
    if (!fence) continue;

    if (!open) open = { start: index, fence, language: info.trim() };
    else if (fence.startsWith(open.fence) && info.trim() === '') {
      yield { ...open, end: index };
      open = undefined;
    }
  }
}

function firstLines(lines: string[]): string[] {
  let length = 0;
  const firstTooMany = lines.findIndex((line) => (length += line.length + 1) > EXCERPT);
  return lines.slice(0, Math.max(1, firstTooMany)).map((line) => clip(line, EXCERPT));
}
