import * as fs from 'node:fs';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { createWatch } from './support.ts';

/** What happens between two of Jeeves's looks. */
const step = fc.record({
  errors: fc.nat(3),
  rotation: fc.constantFrom('none', 'none', 'rename', 'copy'),
  errorsAfter: fc.nat(2),
  restarts: fc.boolean(),
});

it.each(['logs/*.log', 'logs/*'])(
  'counts each error once, through any mix of rotations and restarts, with the pattern %s',
  async (pattern) => {
    const play = async (steps) => {
      const watch = await createWatch({ project: { logPatterns: [pattern] } });
      let written = 0;
      const write = (count: number) => {
        for (let left = count; left > 0; left--) watch.write(`ERROR job ${++written} died\n`);
      };
      const [log, first, second] = ['', '.1', '.2'].map((end) => watch.path() + end);

      for (const [index, { errors, rotation, errorsAfter, restarts }] of steps.entries()) {
        const act = () => {
          write(errors);
          if (rotation !== 'none' && fs.existsSync(first)) fs.renameSync(first, second);
          if (rotation === 'rename') fs.renameSync(log, first);
          if (rotation === 'copy') fs.copyFileSync(log, first);
          if (rotation !== 'none') fs.writeFileSync(log, `INFO opened at step ${index}\n`);
          write(errorsAfter);
        };
        await (restarts ? watch.whileDown(act) : act());
        await watch.pass(4000);
      }
      expect(watch.open()).toEqual(written > 0 ? [`${written} job … died`] : []);
    };

    await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 10 }), play), {
      numRuns: 4,
    });
  },
);
