import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createProgram } from '../../support/program.ts';

it('jeeves secrets set reads an assignment, and drops the curly quotes that a shell leaves', async () => {
  const { run, workDir } = await createProgram();

  await run(['secrets', 'set', 'A=first=value']);
  await run(['secrets', 'set', 'export', 'B=“second”']);
  await run(['secrets', 'set', 'C', '"third"']);
  await run(['secrets', 'set', 'D'], { input: '“fourth”\n' });

  expect(JSON.parse(readFileSync(join(workDir, 'secrets.json'), 'utf8'))).toEqual({
    A: 'first=value',
    B: 'second',
    C: '"third"',
    D: '“fourth”',
  });
});
