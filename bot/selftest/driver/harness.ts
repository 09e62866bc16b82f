// The one driver of the built program is in this folder. The self-test, the tests and the benchmarks
// all use it, and differ only in the harness that they give it.
import type { Environment } from '../../../habitat/internal.ts';
import type { Service, SurfaceKind } from '../results.ts';

export interface Harness {
  /** Where the program's homes are made. */
  readonly folder: string;
  /** What the program starts from. It holds none of the keys or settings of whoever runs this. */
  readonly env: Environment;
  /** Takes a clean-up, to run however the work ends. */
  onEnd(cleanUp: () => Promise<unknown>): void;
  /** Hears of each tool and command that is put to work. */
  cover?(kind: SurfaceKind, name: string): void;
  /** Hears of each stand-in, with a way to count its uses. */
  addStandIn?(service: Service, uses: () => number): void;
}
