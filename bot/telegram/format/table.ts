import type { AlignType } from 'mdast';
import { join, plain, pre, styled, type Formatted } from './formatted.ts';

/** How many columns a text takes in a fixed-width font. */
export type Measure = (text: string) => number;

const PHONE_COLUMNS = 36;
const GAP = '  ';

/** Aligned columns where they fit a phone, and otherwise a few short lines for each row. */
export function layOutTable(rows: Formatted[][], align: AlignType[], measure: Measure): Formatted {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach(({ text }, at) => (widths[at] = Math.max(widths[at] ?? 0, measure(text))));
  }

  const width = widths.reduce((sum, column) => sum + GAP.length + column, -GAP.length);
  const survivesAsCode = ({ text, entities }: Formatted): boolean =>
    !text.includes('\n') && entities.every(({ type }) => type !== 'text_link');
  if (width > PHONE_COLUMNS || !rows.flat().every(survivesAsCode)) return stack(rows);

  const lines = rows.map((row) =>
    row.map(({ text }, at) => {
      const padding = ' '.repeat((widths[at] ?? 0) - measure(text));
      return align[at] === 'right' ? padding + text : text + padding;
    }),
  );
  const rule = widths.map((column) => '-'.repeat(column));
  const table = lines.toSpliced(1, 0, rule).map((cells) => cells.join(GAP).trimEnd());
  return pre(table.join('\n'));
}

function stack([header = [], ...body]: Formatted[][]): Formatted {
  // Pairs need no labels: a line for each, under the two headings.
  if (body.every((row) => row.length <= 2) && (header.length <= 2 || body.length === 0)) {
    const headings = styled('italic', join(header, ' · '));
    const pairs = body.map(([name = plain(''), value]) => labelled(styled('bold', name), value));
    return join([headings, ...pairs], '\n');
  }

  const records = body.map((row) => {
    const columns = Array.from({ length: Math.max(row.length, header.length) }, (_, at) => at);
    const lines = columns.map((at) => labelled(header[at], row[at]));
    return join(
      lines.map((line, at) => (at === 0 ? styled('bold', line) : line)),
      '\n',
    );
  });
  return join(records, '\n\n');
}

function labelled(label: Formatted | undefined, value: Formatted | undefined): Formatted {
  const shown = value?.text ? value : plain('–');
  return label?.text ? join([label, ': ', shown]) : shown;
}
