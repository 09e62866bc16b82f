import type { Span } from './spans.ts';

/**
 * Makes a finder of the runs of at least `shortest` characters of one class. Such a run covers one
 * of every `shortest` places, so only those are looked at, which is quicker than any expression.
 */
export function runFinder(characters: RegExp, shortest: number): (text: string) => Span[] {
  const belongs = Uint8Array.from({ length: 128 }, (_, code) =>
    Number(characters.test(String.fromCharCode(code))),
  );

  return (text) => {
    const runs: Span[] = [];
    for (let position = shortest - 1; position < text.length; position += shortest) {
      if (!belongs[text.charCodeAt(position)]) continue;

      let start = position;
      while (start > 0 && belongs[text.charCodeAt(start - 1)]) start--;
      while (position < text.length && belongs[text.charCodeAt(position)]) position++;
      if (position - start >= shortest) runs.push({ start, end: position });
    }
    return runs;
  };
}
