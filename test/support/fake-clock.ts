import { setImmediate as nextTick } from 'node:timers/promises';
import type { Clock } from '../../habitat/core/base/clock.ts';

/** A clock that moves only when it is told to. */
export class FakeClock implements Clock {
  #now: number;
  #dateShift = 0;
  #timers = new Set<{ at: number; callback: () => void }>();

  constructor(start = '2030-01-07T09:00:00Z') {
    this.#now = Date.parse(start);
  }

  now() {
    return this.#now + this.#dateShift;
  }

  monotonic() {
    return this.#now;
  }

  /** Sets the date forward or back, as a time server may. No time passes, and no timer fires. */
  shiftDate(ms: number) {
    this.#dateShift += ms;
  }

  after(ms: number, callback: () => void) {
    const timer = { at: this.#now + Math.max(0, ms), callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** Moves time on. Each timer fires in its turn, and `settle` lets what it started run. */
  async advance(ms: number, settle: () => Promise<unknown> = nextTick) {
    const end = this.#now + ms;
    for (;;) {
      const next = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at)[0];
      if (!next) break;
      this.#timers.delete(next);
      this.#now = Math.max(this.#now, next.at);
      next.callback();
      await settle();
    }
    this.#now = end;
  }

  /** Moves time on at once, as for a machine that slept. Overdue timers fire on the next `advance`. */
  jump(ms: number) {
    this.#now += ms;
  }
}
