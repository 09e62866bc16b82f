import { stripColours } from '../../../habitat/internal.ts';

/** One line for each row, with the cells aligned. */
export function columns(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => stripColours(cell).replace(/\s+/g, ' ')));
  const widthOf = (column: number): number =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0);
  const widths = cells[0]?.map((_, column) => widthOf(column)) ?? [];

  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}
