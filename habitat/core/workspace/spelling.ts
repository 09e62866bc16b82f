// How the keys that people type are matched to those that Jeeves knows.
import { nearestName } from '../base/suggest.ts';
import { clip } from '../base/text.ts';

/** The known key that was typed, in any letter case, or as snake_case, kebab-case or words. */
export function knownKey(typed: string, known: string[]): string | undefined {
  const letters = lettersOf(typed);
  return known.find((key) => lettersOf(key) === letters);
}

/** The known key that an unknown one most likely meant. */
export function nearestKey(typed: string, known: string[]): string | undefined {
  const letters = lettersOf(typed);
  // A word from the middle of a key is not a typing mistake: `model` does not mean `disable-model-invocation`.
  const candidates = known
    .map(lettersOf)
    .filter((key) => !key.includes(letters) || key.startsWith(letters) || key.endsWith(letters));
  return knownKey(nearestName(letters, candidates) ?? '', known);
}

/** People switch a setting off, or write a note, with a key such as `_watch` or `//`. */
export function isSwitchedOff(typed: string): boolean {
  return /^[_#/$]/.test(typed);
}

export function quoteKey(typed: string): string {
  return JSON.stringify(clip(typed, 60));
}

function lettersOf(key: string): string {
  return key
    .trim()
    .toLowerCase()
    .replace(/(?<=.)[-_ ]/g, '');
}
