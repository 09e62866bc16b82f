import { setImmediate as nextTick } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';
import { MINUTE } from '../../../habitat/core/base/clock.ts';
import { VitalsWatch } from '../../../habitat/features/vitals/watch.ts';
import { createWatch } from '../sources/support.ts';

export const GB = 2 ** 30;

/** A watched project, on a machine whose figures the test sets. `test/machines/` reads real ones. */
export async function createMachine(options = {}) {
  const watch = await createWatch({ ...options, project: { watch: false } });
  const { jeeves } = watch;
  const state = { free: 50 * GB, freeInodes: 900_000, available: 4 * GB, stalled: 0, systemd: [] };
  let looks: VitalsWatch;
  let vitals;

  function start() {
    vitals = vi.spyOn(jeeves.services.machines.local.processes, 'vitals');
    vitals.mockImplementation(async () => ({
      disks: [
        {
          mount: '/',
          bytes: { used: 100 * GB - state.free, free: state.free },
          inodes: { used: 1e6 - state.freeInodes, free: state.freeInodes },
        },
      ],
      memory: { total: 8 * GB, available: state.available, stalled: state.stalled },
      systemd: state.systemd,
    }));
    looks = new VitalsWatch(jeeves.services);
    looks.start();
  }

  const settle = async () => (await nextTick(), await looks.idle());
  /** Lets minutes pass, and does something before each. */
  const minutes = async (count: number, each = () => {}) => {
    for (let minute = 0; minute < count; minute++) {
      each();
      jeeves.clock.jump(MINUTE);
      await jeeves.clock.advance(0, settle);
      await watch.pass(0);
    }
  };
  const restart = async () => {
    await looks.stop();
    await watch.whileDown(() => {});
    start();
  };

  start();
  jeeves.services.projects.update('api', { watch: true });
  onTestFinished(() => looks.stop());
  await minutes(1);
  return { ...watch, state, minutes, restart, vitals: () => vitals };
}
