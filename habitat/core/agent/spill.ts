// A result that is too large for the model goes to a file in the session, and the model gets an
// excerpt and the way to page through the rest.
import { isErrorResult } from '../base/errors.ts';
import { shortHash } from '../base/hash.ts';
import { clipMiddle } from '../base/text.ts';
import { resultsOf } from '../store/entries.ts';
import type { Session } from '../store/session.ts';
import { RESULTS_FOLDER } from '../store/sessions.ts';
import { CHARACTERS_PER_TOKEN } from './tokens.ts';

const LARGEST_RESULT = 16_000;
const SMALLEST_ALLOWANCE = 3000;

/** Paging is by lines, so a longer one is folded. */
const LONG_LINE = /.{1000}(?=.)/gu;

/**
 * How many characters each result of a step may take. A turn's results get half of the history's
 * room between them, and only a short excerpt each once that is spent.
 */
export function allowanceFor(
  session: Session,
  turnId: string,
  calls: number,
  compactAtTokens: number,
): number {
  const spent = session.entries
    .filter((entry) => entry.turnId === turnId)
    .flatMap(resultsOf)
    .reduce((sum, { content }) => sum + content.length, 0);
  const left = (compactAtTokens * CHARACTERS_PER_TOKEN) / 2 - spent;
  return Math.max(SMALLEST_ALLOWANCE, Math.min(LARGEST_RESULT, Math.floor(left / calls)));
}

/** The result as JSON text of about `allowance` characters at most. */
export function fitResult(
  result: object,
  allowance: number,
  session: Session,
  key: string,
): string {
  const json = JSON.stringify(result);
  if (json.length <= allowance) return json;

  const full = layOut(JSON.parse(json)).join('\n').replace(LONG_LINE, '$&\n');
  const name = shortHash(key, 12);
  const path = `${RESULTS_FOLDER}/${name}.txt`;
  session.saveFile(path, `${full}\n`);

  return JSON.stringify({
    ...(isErrorResult(result) && { error: clipMiddle(String(result.error), 200) }),
    truncated: true,
    excerpt: clipMiddle(full, Math.floor(allowance * 0.8)),
    message: 'Only the start and end are shown. Ask for less, or page with session_read_file.',
    sessionId: session.id,
    path,
    totalLines: full.split('\n').length,
  });
}

/** JSON as lines that a person would write, so that a text's own lines can be paged through. */
function layOut(value: unknown, label = ''): string[] {
  if (typeof value !== 'object' || value === null) {
    const text = String(value);
    return [label ? `${label}:${text.includes('\n') ? '\n' : ' '}${text}` : text];
  }
  if (!Array.isArray(value)) {
    return Object.entries(value).flatMap(([key, inner]) =>
      layOut(inner, label ? `${label}.${key}` : key),
    );
  }

  const items = value.flatMap((item: unknown) => {
    const json = JSON.stringify(item);
    return typeof item === 'object' && json.length <= 500 ? json : layOut(item);
  });
  return [`${label}:`, ...items];
}
