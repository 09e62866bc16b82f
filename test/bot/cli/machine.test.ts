import { expect, it } from 'vitest';
import { processesIn } from '../../machines/ssh-support.ts';
import { createProgram } from '../../support/program.ts';
import { startSshd } from '../../support/sshd.ts';

it('adds a machine from a script only by its fingerprint, and leaves nothing running', async () => {
  const sshd = await startSshd();
  const { run } = await createProgram({ env: sshd.env });
  const add = (...flags) => run(['machine', 'add', 'vps', '--port', String(sshd.port), ...flags]);

  expect(await add()).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(`--fingerprint ${sshd.fingerprint()}`),
  });
  expect((await add('--fingerprint', 'SHA256:other')).stderr).toContain('nothing was trusted');
  expect(await add('--fingerprint', sshd.fingerprint(), '--mode', 'read-only')).toMatchObject({
    exitCode: 0,
    stdout: 'Added vps. There, Jeeves may only read.\n',
    stderr: expect.stringContaining('no running app on vps'),
  });
  await expect.poll(() => processesIn(sshd.home)).toEqual([]);

  await sshd.cut();
  expect(await run(['machine', 'list'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/vps +down/),
    stderr: expect.stringContaining('cannot be reached'),
  });
  expect((await run(['machine', 'remove', 'vps'])).stdout).toContain('Removed vps');
});
