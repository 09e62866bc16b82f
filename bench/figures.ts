export interface Figure {
  measure: string;
  result: string;
  target: string;
  met: boolean;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** Three significant digits, which is more than these measurements deserve. */
export function rounded(value: number): string {
  return Number(value.toPrecision(3)).toLocaleString('en');
}

/** A figure that may be at most `limit` times another from the same run. */
export function ratio(measure: string, { ours, theirs, unit, limit, of }: Comparison): Figure {
  return {
    measure,
    result: `${(ours / theirs).toFixed(2)} × (${rounded(ours)} against ${rounded(theirs)} ${unit})`,
    target: `at most ${limit} × ${of}`,
    met: ours / theirs <= limit,
  };
}

interface Comparison {
  ours: number;
  theirs: number;
  unit: string;
  limit: number;
  of: string;
}
