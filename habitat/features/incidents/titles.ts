import { MASK } from '../../core/base/masking/spans.ts';
import { clip } from '../../core/base/text.ts';

/** Stands for a value in the title of a pattern. */
const VALUE = '<*>';

const PAST: Record<string, string> = {
  is: 'was',
  are: 'were',
  has: 'had',
  have: 'had',
  does: 'did',
  cannot: 'could not',
  fails: 'failed',
  keeps: 'kept',
  blocks: 'blocked',
};
const PRESENT = new RegExp(String.raw`(?<= )(?:${Object.keys(PAST).join('|')})(?= |$)`);

const EXIT =
  /^SystemExit\b|\bwas sent (?:SIG[A-Z]+|code)\b|\bexited (?:with|on) (?:code|signal)\b|^Shutting down\b|\bWorker failed to boot\b|\bELIFECYCLE\b/;

/** Whether a title says only that a process has ended, as a supervisor adds after the real error. */
export function tellsOfExit(title: string): boolean {
  return EXIT.test(title);
}

/** Shortens a title, never inside a mask: half of one would read as the start of a secret. */
export function clipTitle(title: string, limit: number): string {
  if (title.length <= limit) return title;
  const cut = limit - 1;
  const starts = [MASK, VALUE].map((mask) => {
    const start = title.lastIndexOf(mask, cut - 1);
    return start >= 0 && start + mask.length > cut ? start : cut;
  });
  return clip(title, Math.min(...starts) + 1);
}

/** A title as a person reads it, with an ellipsis for each value. */
export function readable(title: string): string {
  return title.replace(/^<\*>: (?=\S)/, '').replaceAll(VALUE, '…');
}

/** The title of a state that is over: "The disk is full" becomes "The disk was full". */
export function inThePast(title: string): string {
  return title.replace(PRESENT, (verb) => PAST[verb] as string);
}
