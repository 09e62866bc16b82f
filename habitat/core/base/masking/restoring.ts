// A model reads a file with its secrets masked. What it writes back must not replace them by masks.
import { JeevesError } from '../errors.ts';
import type { Masker } from '../masking.ts';
import { MASK } from './spans.ts';

/**
 * The text to write in place of `before`, with each masked line that was left unchanged as it was.
 * A secret goes back only into its own line of its own file, so a mask cannot carry it elsewhere.
 */
export function withSecretsKept(masker: Masker, before: string, content: string): string {
  if (!content.includes(MASK)) return content;

  const real = before.split('\n').map((line) => line.trim());
  const lines = content.split('\n');
  const written = lines.map((line) => line.trim());
  const places = Map.groupBy(written.keys(), (index) => written[index] ?? '');

  // It may have read the file as a file, or through a command, which hides more.
  const views = [masker.text(before), masker.output(before)].map((view) =>
    alignedWith(real, view, masker),
  );
  for (const view of views) {
    const hidden = [...view.keys()].filter((index) => view[index] !== real[index]);
    for (const [shown, sources] of Map.groupBy(hidden, (index) => view[index] ?? '')) {
      const targets = places.get(shown) ?? [];
      if (!canPair({ real, view, written }, sources, targets)) continue;

      for (const [position, target] of targets.entries()) {
        const source = sources[position] ?? 0;
        lines[target] = (lines[target] ?? '').replace(shown, () => real[source] ?? '');
      }
      places.delete(shown);
    }
  }

  // A file that says "[secret]" itself may say it again, unless that could stand for a lost line.
  const kept = new Set(lines.map((line) => line.trim()));
  const isLost = real.some((line, index) => views[0]?.[index] !== line && !kept.has(line));
  const own = new Set(real);
  const stray = lines.findIndex((line) => line.includes(MASK) && !own.has(line.trim()));
  if (stray < 0 || (before.includes(MASK) && !isLost)) return lines.join('\n');

  throw new JeevesError(
    'PERMISSION_DENIED',
    `Nothing was written: line ${stray + 1} has ${MASK}, which stands for a value that is hidden ` +
      'from you. Keep such a line exactly as you read it, in the same file. Otherwise edit only the ' +
      'text around it, leave it out, or have the code take the value from the environment.',
  );
}

/** The masked lines of a text. A secret of several lines is one mask, so those go one by one. */
function alignedWith(real: string[], masked: string, masker: Masker): string[] {
  const lines = masked.split('\n').map((line) => line.trim());
  return lines.length === real.length ? lines : real.map((line) => masker.text(line));
}

/** Lines that read alike but hide different values are paired in order, unless text has moved past one. */
function canPair(
  { real, view, written }: Record<'real' | 'view' | 'written', string[]>,
  sources: number[],
  targets: number[],
): boolean {
  if (targets.length === 0 || targets.length > sources.length) return false;
  if (new Set(sources.map((index) => real[index])).size === 1) return true;
  if (targets.length < sources.length) return false;

  const [before, after] = [sectionsOf(view, sources), sectionsOf(written, targets)];
  return [...before].every(([line, section]) => (after.get(line) ?? section) === section);
}

/** For each line that occurs once, how many of the `dividers` stand above it. */
function sectionsOf(lines: string[], dividers: number[]): Map<string, number> {
  const sections = new Map<string, number>();
  const seen = new Set<string>();
  let section = 0;
  for (const [index, line] of lines.entries()) {
    if (index === dividers[section]) section++;
    else if (seen.has(line)) sections.delete(line);
    else sections.set(line, section);
    seen.add(line);
  }
  return sections;
}
