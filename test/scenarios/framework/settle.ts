import { setImmediate as nextTick } from 'node:timers/promises';
import { vi } from 'vitest';

const REAL_WORK = /FSReq|ProcessWrap|CloseReq|FileHandle/;
const QUIET_TICKS = 4;

/**
 * Lets everything run that can run without the clock moving. `activity` counts what the code under
 * test has done, and all is quiet when it stands still with no file, process or import pending.
 */
export async function settle(activity: () => number) {
  for (let seen = -1; seen !== activity();) {
    seen = activity();
    await drain();
    await vi.dynamicImportSettled();
    await drain();
  }
}

/** The cheaper half, for after a timer that will most likely find nothing to do. */
export async function drain() {
  for (let quiet = 0; quiet < QUIET_TICKS;) {
    await nextTick();
    quiet = process.getActiveResourcesInfo().some((kind) => REAL_WORK.test(kind)) ? 0 : quiet + 1;
  }
}
