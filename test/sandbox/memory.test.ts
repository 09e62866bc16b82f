// The memory cap, in real sandboxes. Each runaway stops by itself at 600 MB, should the cap fail.
import { chmodSync, readFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import {
  defaultMemoryCap,
  probeMemoryScope,
} from '../../habitat/sandbox/runtimes/bubblewrap/memory-scope.ts';
import { bytesOf, sandboxSettings } from '../../habitat/sandbox/settings.ts';
import { temporaryFolder } from '../support/folders.ts';
import { createProject, startDagger } from './support.ts';

const hold = (megabytes: number, seconds = 20) =>
  `node -e 'const kept = Buffer.alloc(${megabytes} << 20, 1); setTimeout(() => kept, ${seconds}e3)'`;
const ENDED = /memory cap of 200 MB ended this command.*sandboxMemory/;
const config = { sandboxMemory: '200MB' };

describe("a sandbox's memory cap", () => {
  it.each([
    ['one process', `${hold(600)}; echo went on`],
    ['many small processes', `for n in 1 2 3 4 5 6 7 8; do setsid ${hold(60)} & done; wait`],
  ])('ends a runaway of %s, says so, and leaves the rest running', async (_name, runaway) => {
    const { sandbox, output } = await createProject({ config });
    await output('sleep 60 >/dev/null 2>&1 &');

    const result = await sandbox().run(runaway);
    expect(result).toMatchObject({ outOfMemory: true, exitCode: -1, stdout: '' });
    expect(result.stderr).toMatch(ENDED);
    await expect.poll(() => output('pgrep -c node; pgrep -c sleep')).toBe('0\n1');
  });

  it('binds a command with the network, and one on Dagger', async () => {
    const { run } = await createProject({ config });
    expect((await run(hold(600), { network: true })).stderr).toMatch(ENDED);

    const onDagger = await createProject({ config, env: (await startDagger()).env });
    const runaway = `perl -e '$kept = "x" x 3e8; sleep 20'`;
    expect((await onDagger.run(runaway)).stderr).toMatch(ENDED);
  });

  it('is named when it ends a setup command, and follows the project setting', async () => {
    const entry = { bridgeProvisioning: { setupCommands: [hold(300, 2)] } };
    const { jeeves, run } = await createProject({ config, entry });
    const { message } = await run('true');
    expect(message).toMatch(/^The setup command .* ran out of memory/);
    expect(message).toMatch(ENDED);

    jeeves.services.projects.update('app', { sandboxMemory: '1 GB' });
    expect(await run(hold(300, 0.5))).toEqual({ stdout: '', stderr: '', exitCode: 0 });
  });

  it('is half of the machine by default, and offers the sandbox to the kernel first', async () => {
    const { jeeves, output } = await createProject();
    const flags = 'tr "\\0" " " </proc/$PPID/cmdline';
    expect(defaultMemoryCap()).toBeLessThanOrEqual(totalmem() / 2);
    expect(await output(flags)).toContain(`--max-memory ${defaultMemoryCap()}`);
    expect(await output('cat /proc/self/oom_score_adj')).toBe('1000');

    jeeves.services.projects.update('app', { sandboxMemory: 'off' });
    expect(await output(flags)).not.toContain('--max-memory');
  });

  it('reads a size as people write it', () => {
    const sizes = ['2GB', '2G', '2 GiB', '2048mb', '1.5gb', ' 512M '];
    expect(sizes.map((size) => bytesOf(size) / 1024 ** 2)).toEqual([
      2048, 2048, 2048, 2048, 1536, 512,
    ]);
  });

  it.each([2048, '2', '1MB', 'lots'])('refuses the size %j with an example', (size) => {
    expect(sandboxSettings.project.sandboxMemory.safeParse(size).error.message).toContain('2GB');
  });
});

describe('a cgroup for the sandbox', () => {
  /** A systemd-run that notes its arguments, and runs the program with no cgroup. */
  function standIn(onTrial: string) {
    const folder = temporaryFolder({
      'systemd-run': `#!/bin/sh
        echo "$*" >"$XDG_RUNTIME_DIR/asked"
        case "$*" in *memory.max*) ${onTrial}; exit; esac
        while [ "$1" != -- ]; do shift; done; shift; exec "$@"`,
    });
    chmodSync(join(folder, 'systemd-run'), 0o755);
    return { XDG_RUNTIME_DIR: folder, PATH: `${folder}:${process.env.PATH}` };
  }

  it('is asked for a little above the cap, and its variables stay outside', async () => {
    const env = standIn(`echo ${256 << 20}`);
    const { output } = await createProject({ config, env });

    expect(await output('echo "[$XDG_RUNTIME_DIR]"')).toBe('[]');
    expect(readFileSync(join(env.XDG_RUNTIME_DIR, 'asked'), 'utf8')).toMatch(
      new RegExp(`^--user --scope .*MemoryMax=${456 << 20} .*bwrap`),
    );
  });

  it.each(['echo max', 'echo Failed to connect to bus >&2; false'])(
    'is not relied on when a trial does `%s`',
    async (onTrial) => expect(await probeMemoryScope(standIn(onTrial))).toBeUndefined(),
  );
});
