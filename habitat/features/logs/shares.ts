/** The most that one may take of a budget, when those that need less get all that they need. */
export function fairShare(needs: number[], budget: number): number {
  let left = budget;
  for (const [index, need] of needs.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (needs.length - index));
    if (need > share) return share;
    left -= need;
  }
  return budget;
}
