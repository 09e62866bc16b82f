// Replies are Markdown. Whatever comes from a log, a repository or a person goes through one of
// these, so that it stays text.
import { JeevesError, messageOf } from './errors.ts';
import { clip, collapseSpaces } from './text.ts';

/** These end the name of a file, and no domain. */
const FILE_ENDINGS =
  'log|jsonl?|txt|[cm]?[jt]sx?|ya?ml|toml|go|rb|php|lock|env|out|err|gz|html|css|sql|csv|conf|ini|xml|diff';

const NAME = String.raw`[\p{L}\p{N}_.+-]`;
const DOMAIN_END = String.raw`[\p{L}\p{N}_-]\.(?!(?:${FILE_ENDINGS})\b)\p{L}{2,63}(?:--[\w-]+)?(?![\p{L}\p{N}])`;
const IP_ADDRESS = String.raw`\d{1,3}(?:\.\d{1,3}){3}`;
const URL_END = String.raw`[^\s<>"“”]*[^\s<>"“”.,:;!?')]`;

/** What Telegram turns into a link wherever it is not code. It errs towards finding too much. */
export const TAPPABLE = new RegExp(
  [
    String.raw`[a-z]{2,16}://${URL_END}`,
    // An e-mail address, or a URL without its scheme.
    String.raw`(?<!${NAME})(?:${NAME}+@)?${NAME}*(?:${DOMAIN_END}|${IP_ADDRESS})(?::\d+)?(?:[/?#]${URL_END})?`,
    // A command, and then a mention, a hashtag and a cashtag.
    String.raw`(?<![\p{L}\p{N}_/<>])/\w{1,64}(?:@\w+)?(?![\w/<>])`,
    String.raw`(?<![\p{L}\p{N}_])(?:@\w{2,}|#[\p{N}_]*\p{L}[\p{L}\p{N}_]*|\$[a-z]{1,8}(?!\w))`,
  ].join('|'),
  'giu',
);

/** The marks that make a word tappable. An escape before one of them says that it must not be. */
export const TAPPABLE_MARK = /[/@#$.]/;

/** Spans of code as Jeeves writes them, and not the `old-style' quotes of other programs. */
const CODE_SPAN =
  /(?<![^\s(])(`[^`\s](?:[^`\n]{0,500}[^`\s])?`|``(?!`)(?:(?!``).){1,500}``)(?![^\s.,:;!?)])/;

/** Text that shows as it is written, and holds nothing to tap. */
export function escapeMarkdown(text: string): string {
  return escapeExcept(text, []);
}

/** A URL that Jeeves vouches for, such as that of its own pull request. It can be tapped. */
export function trustedUrl(url: string): string {
  return escapeExcept(url, [url]);
}

/** An error as a reply. It may quote anyone, so only the commands that it offers can be tapped. */
export function errorMarkdown(error: unknown): string {
  const offers = ['/help', ...(error instanceof JeevesError ? error.offers : [])];
  return messageOf(error)
    .split(CODE_SPAN)
    .map((piece, index) => (index % 2 === 1 ? piece : escapeExcept(piece, offers)))
    .join('');
}

function escapeExcept(text: string, tappable: string[]): string {
  const marks = new Set(
    text
      .matchAll(TAPPABLE)
      .filter(([word]) => !tappable.includes(word))
      .map(({ 0: word, index }) => index + word.search(TAPPABLE_MARK)),
  );
  return text
    .replace(/[\\`*_[\]<>~|&/@#$.]/g, (mark, at: number) =>
      TAPPABLE_MARK.test(mark) && !marks.has(at) ? mark : `\\${mark}`,
    )
    .replace(/^([ \t]*)([#+=-])/gm, '$1\\$2')
    .replace(/^([ \t]*\d+)([.)])(?=\s|$)/gm, '$1\\$2');
}

export function inlineCode(text: string): string {
  const line = text.replace(/\s*\n\s*/g, ' ');
  const fence = fenceFor(line, 1);
  const padding = line === '' || line.startsWith('`') || line.endsWith('`') ? ' ' : '';
  return `${fence}${padding}${line}${padding}${fence}`;
}

export function codeBlock(text: string, language = ''): string {
  const fence = fenceFor(text, 3);
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}

function fenceFor(text: string, shortest: number): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(shortest, longestRun + 1));
}

/** Any text as one short line of Markdown. */
export function oneLine(text: string, limit = 200): string {
  return escapeMarkdown(clip(collapseSpaces(text), limit));
}

/** The first lines of a list, and how many were left out. */
export function firstFew(lines: string[], limit = 5): string[] {
  if (lines.length <= limit) return lines;
  const bullet = lines[0]?.startsWith('- ') ? '- ' : '';
  return [...lines.slice(0, limit), `${bullet}and ${lines.length - limit} more`];
}

/** Each section's lines as one paragraph. An empty section leaves no gap. */
export function paragraphs(...sections: string[][]): string {
  return sections.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
}
