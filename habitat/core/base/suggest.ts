import { distance } from 'fastest-levenshtein';

/** The candidate that a mistyped or shortened name most likely meant, if any is close. */
export function nearestName(typed: string, candidates: string[]): string | undefined {
  const wanted = typed.toLowerCase().slice(0, 100);
  const tolerance = wanted.length < 6 ? 1 : Math.max(2, Math.floor(wanted.length / 3));

  const scored = candidates.map((name) => {
    const candidate = name.toLowerCase();
    const isPart = wanted.length >= 2 && candidate.includes(wanted);
    return {
      name,
      cost: isPart || lettersOf(candidate) === lettersOf(wanted) ? 1 : distance(wanted, candidate),
    };
  });
  return scored
    .filter(({ cost }) => cost <= tolerance && cost < wanted.length)
    .sort((a, b) => a.cost - b.cost)[0]?.name;
}

/** Whether a word is a name with a slip of the finger. It is stricter than `nearestName`. */
export function isSlipFor(typed: string, name: string): boolean {
  if (Math.min(typed.length, name.length) < 2 || Math.abs(typed.length - name.length) > 2) {
    return false;
  }
  const mostEdits = name.length >= 8 || lettersOf(typed) === lettersOf(name) ? 2 : 1;
  return distance(typed, name) <= mostEdits;
}

/** Gives the same result for two words that differ only by swapped letters. */
function lettersOf(word: string): string {
  return word.split('').sort().join('');
}
