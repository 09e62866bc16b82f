import type { Signature } from '../../logs/index.ts';

/** The data that is reported with each pattern, and comes back when the next is looked for. */
export interface Pattern {
  template: string;
  /** Enough of its shapes to recognise the next of the family by. */
  shapes: string[];
  /** The latest of a bug's signatures. Empty when only wording tells it, and unset in format 1. */
  signatures?: Signature[];
}

export interface Known {
  key: string;
  data: Pattern;
  lastSeenAt: number;
  incident: number;
}
