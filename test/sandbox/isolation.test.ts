// What a bubblewrap sandbox cannot read, write or reach. Every target is one that the test makes.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { temporaryFolder, writeFiles } from '../support/folders.ts';
import { commitFiles } from '../support/git.ts';
import { startProcess } from '../support/program.ts';
import { createProject, processesWith } from './support.ts';

describe('a bubblewrap sandbox', () => {
  it("has none of the host's files, and leaves them as they are", async () => {
    const { jeeves, checkout, run, output } = await createProject();
    writeFiles(checkout, { '.env': 'KEY=live' });
    writeFiles(jeeves.home, { '.ssh/id_ed25519': 'key', '.jeeves/secrets.json': '{}' });
    const paths = [
      `${checkout}/.env`,
      `${jeeves.home}/.ssh`,
      `${jeeves.workDir}/secrets.json`,
      '.env',
    ];

    for (const path of paths) expect((await run(`test -e ${path}`)).exitCode).toBe(1);
    await output(`mkdir -p ${checkout}; echo changed | tee README.md >${checkout}/README.md`);
    expect(readFileSync(join(checkout, 'README.md'), 'utf8')).toBe('# App\n');

    const writable =
      'for f in / /usr /etc /opt/jeeves/source /opt/jeeves/image ~ /tmp; do test ! -w $f || echo $f; done';
    expect(await output(writable)).toBe('/home/sandbox\n/tmp');
  });

  it("has one process group, which a stop ends whole, and is outside Jeeves's terminal", async () => {
    const { jeeves, output } = await createProject();
    await output('true');
    const placeOf = (pid) => {
      const [, name, fields] = /\((.*)\) (.*)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'));
      const [, , group, session] = fields.split(' ');
      return { name, group, session };
    };

    const [outer, inner] = processesWith(jeeves.workDir)
      .map(placeOf)
      .filter(({ name }) => name === 'bwrap');
    expect(inner).toEqual(outer);
    expect(inner.session).not.toBe(placeOf(process.pid).session);
  });

  it('shows a toolchain in the home folder read-only, without the credentials beside it', async () => {
    const cargo = temporaryFolder({
      'bin/tool': '#!/bin/sh\necho tool',
      'credentials.toml': 'token',
    });
    chmodSync(join(cargo, 'bin/tool'), 0o755);
    const env = { CARGO_HOME: cargo, PATH: `${cargo}/bin:${process.env.PATH}` };
    const { output, run } = await createProject({ env });

    expect(await output(`tool; ls ${cargo}`)).toBe('tool\nbin');
    expect((await run(`touch ${cargo}/bin/new`)).stderr).toContain('Read-only');
  });

  it('hides a checkout that lies inside a folder which it shows', async () => {
    const { jeeves, output, checkout } = await createProject();
    const shown = temporaryFolder({ 'tool.txt': '', 'other/.env': 'KEY=1' });
    const agents = [
      { id: 'app', projectPath: checkout },
      { id: 'other', projectPath: `${shown}/other` },
    ];
    writeFiles(jeeves.workDir, {
      'config.json': JSON.stringify({ agents, sandboxToolchains: [shown] }),
    });

    expect(await output(`cd ${shown}; find . -type f`)).toBe('./tool.txt');
  });

  it('gets the secrets that its project lists, after the set-up, and no others', async () => {
    const { jeeves, output } = await createProject({
      entry: { secrets: ['MINE'], bridgeProvisioning: { setupCommands: ['env >setup-env'] } },
      env: { MINE: 'mine-value', OTHERS: 'others-value' },
    });
    const everywhere =
      'cat /proc/[0-9]*/environ | tr "\\0" "\\n" | grep -e MINE -e OTHERS -e GOOGLE | sort -u';

    expect(await output(everywhere)).toBe('MINE=[secret]');
    expect(await output('grep -c MINE setup-env || true')).toBe('0');
    expect(processesWith('mine-value')).toEqual([]);
    expect((await jeeves.tool('run_bash', { command: 'echo "[$MINE]"; ls' })).stdout).toBe('[]\n');
  });

  it("sees none of the host's processes, is limited, and takes its own with it", async () => {
    const { jeeves, output } = await createProject();
    const [outside, inside] = [1, 2].map((n) => `${process.pid}${n}.5`);
    startProcess('sleep', [outside], {});

    await output(`setsid sleep ${inside} &`);
    await expect.poll(() => output('ps -eo args')).toContain(inside);
    expect(await output('ps -eo args')).not.toContain(outside);
    expect(await output('grep -e processes -e "x file size" /proc/self/limits')).not.toContain(
      'unlimited',
    );

    await jeeves.tool('bridge_stop', { agentId: 'app' });
    await expect.poll(() => processesWith(`sleep ${inside}`)).toEqual([]);
  });

  it('never has its hooks or its git config run by the host', async () => {
    const { jeeves, checkout, output } = await createProject();
    const mark = join(temporaryFolder(), 'ran');
    await output(`git config core.fsmonitor "touch ${mark}"
      for hook in post-checkout post-rewrite reference-transaction; do
        printf '#!/bin/sh\\ntouch ${mark}' >.git/hooks/$hook; chmod +x .git/hooks/$hook
      done`);

    commitFiles(checkout, { next: '' });
    expect(await output('ls next')).toBe('next');
    await jeeves.tool('agent_status', { agentId: 'app' });
    expect(existsSync(mark)).toBe(false);
  });

  it('cannot replace the socket that Jeeves talks to', async () => {
    const { run } = await createProject();
    expect((await run('ls -A /run/bridge; touch /run/bridge/socket')).stdout).toBe('');
    expect((await run('touch /run/bridge/socket')).exitCode).toBe(1);
  });
});

// These download from the machine's apt sources.
describe.runIf(process.env.JEEVES_TEST_APT)('apt packages under bubblewrap', () => {
  it('are added to the sandbox, and not to the host', async () => {
    const bridgeProvisioning = { baseImage: 'node:20', aptPackages: ['hello', 'figlet'] };
    const { jeeves } = await createProject({ entry: { bridgeProvisioning } });
    const { bridges, projects } = jeeves.services;
    const { client, notes } = await bridges.of(projects.get('app')).serve();

    expect((await client.execute('hello')).stdout).toBe('Hello, world!\n');
    // Its package has figlet-figlet, and an install script that makes the link.
    expect((await client.execute('readlink /usr/bin/figlet')).stdout).toBe('figlet-figlet\n');
    expect(existsSync('/usr/bin/hello')).toBe(false);
    expect(notes.join()).toMatch(/baseImage node:20 is ignored.*only unpacked/);
  });

  it('are named when they cannot be had', async () => {
    const entry = { bridgeProvisioning: { aptPackages: ['hello', 'no-such-package'] } };
    const { run } = await createProject({ entry });
    expect((await run('true')).message).toContain('have no package no-such-package.');
  });
});
