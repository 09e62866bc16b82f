import { readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Projects } from '../../../habitat/core/workspace/projects.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { openWorkspace } from '../../../habitat/workspace.ts';
import { createMachines } from '../../../habitat/machines/machines.ts';
import { systemClock } from '../../../habitat/core/base/clock.ts';

const CONFIG = `{
  "agents": [
    { "id": "api", "name": "Web", "projectPath": "~/api", "mine": 1 },
    { "id": "web", "name": "The Site", "projectPath": "repos/web" },
    { "id": "far", "projectPath": "~/far", "remote": { "url": "https://bridge.invalid" } }
  ]
}`;

function open(files = {}) {
  const workDir = temporaryFolder({ 'config.json': CONFIG, ...files });
  const workspace = openWorkspace({
    workDir,
    env: { HOME: '/home/me', TELEGRAM_BOT_TOKEN: 'token' },
  });
  const projects = new Projects(workspace);
  const machines = createMachines({ clock: systemClock, workspace });
  return {
    projects,
    machines,
    workDir,
    saved: () => readFileSync(join(workDir, 'config.json'), 'utf8'),
  };
}

describe('the registry', () => {
  it("makes local paths absolute, and leaves another machine's alone", () => {
    const { projects, workDir } = open();
    const paths = projects.list().map(({ projectPath }) => projectPath);
    expect(paths).toEqual(['/home/me/api', join(workDir, 'repos/web'), '~/far']);
  });

  it('finds by id before name, in any case, and suggests a near miss', () => {
    const { projects } = open();
    expect([projects.get('WEB').id, projects.get(' the site ').id]).toEqual(['web', 'web']);
    expect(() => projects.get('aip')).toThrow('Did you mean "api"?');
    expect(() => projects.get('something')).toThrow('api, web, far');
  });

  it('keeps `~` and unknown keys through a change', () => {
    const { projects, saved } = open();
    projects.update('api', { statusFile: 'status.md', name: undefined });
    expect(saved()).toContain('"projectPath": "~/api", "mine": 1, "statusFile": "status.md" }');
    expect(projects.get('api').name).toBe('api');
  });

  it('adds and removes without a trace, and refuses a second of one id', () => {
    const { projects, saved } = open();
    projects.add({ id: 'new', name: 'New', projectPath: '/new' });
    expect(() => projects.add({ id: 'NEW', name: 'x', projectPath: '/x' })).toThrow(/already/);
    projects.remove('new');
    expect(saved()).toBe(CONFIG);
  });

  it('follows an edit by hand', () => {
    const { projects, workDir } = open();
    expect(projects.list()).toBe(projects.list());
    writeFiles(workDir, { 'config.json': '{"agents": []}' });
    expect(projects.list()).toEqual([]);
  });
});

describe('a local source', () => {
  it('reads ranges, and knows a file through a rename', async () => {
    const { machines, workDir } = open({ 'a.log': '0123456789' });
    const source = machines.local.folder(workDir);
    const read = async (offset, length) => String(await source.read('a.log', offset, length));
    expect([await read(2, 3), await read(8, 10), await read(20, 5)]).toEqual(['234', '89', '']);

    const before = await source.stat('a.log');
    renameSync(join(workDir, 'a.log'), join(workDir, 'a.log.1'));
    expect(await source.stat('a.log')).toBeUndefined();
    expect(await source.stat('a.log.1')).toEqual(before);
  });

  it('does not call a link to a folder a folder', async () => {
    const { machines, workDir } = open({ 'app/a': '' });
    symlinkSync('.', join(workDir, 'app/self'));
    expect(await machines.local.folder(workDir).list('app')).toContainEqual({
      name: 'self',
      isDirectory: false,
    });
  });

  it("closes Jeeves's state, secrets and the outside to every method", async () => {
    const { machines, workDir } = open({ 'state/a': '', '.env': '' });
    const source = machines.local.folder(workDir);

    for (const [path, code] of [
      ['state/a', 'PERMISSION_DENIED'],
      ['.env', 'PERMISSION_DENIED'],
      ['..', 'OUTSIDE_ALLOWED_PATH'],
    ]) {
      await expect(source.stat(path)).rejects.toMatchObject({ code });
      await expect(source.list(path)).rejects.toMatchObject({ code });
      await expect(source.read(path, 0, 1)).rejects.toMatchObject({ code });
    }
  });

  it("runs a command in its folder, without Jeeves's keys", async () => {
    const { machines, workDir } = open();
    const { stdout } = await machines.local
      .folder(workDir)
      .run('pwd; echo "$HOME[$TELEGRAM_BOT_TOKEN]"');
    expect(stdout).toBe(`${workDir}\n/home/me[]\n`);
  });
});
