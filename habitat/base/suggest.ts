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

/** The same for two words that differ only by swapped letters. */
function lettersOf(word: string): string {
  return word.split('').sort().join('');
}
