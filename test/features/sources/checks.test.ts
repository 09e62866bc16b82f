import { rmSync, symlinkSync, utimesSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { HOUR, MINUTE } from '../../../habitat/core/base/clock.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { temporaryFolder, writeFiles } from '../../support/folders.ts';
import { createWatch } from './support.ts';

async function withHealthCheck(credentials = '') {
  const app = { status: 200, authorization: '' };
  const server = createServer((request, response) => {
    app.authorization = request.headers.authorization;
    response.writeHead(app.status, { connection: 'close' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());

  const healthUrl = `http://${credentials}127.0.0.1:${server.address().port}/health?key=hush`;
  return { app, server, watch: await createWatch({ project: { healthUrl }, fetch }) };
}

describe('a health check', () => {
  it('alerts once while it fails, across a restart, and says when it recovers', async () => {
    const { app, watch } = await withHealthCheck();
    app.status = 503;
    await watch.pass(2 * MINUTE);
    await watch.whileDown(() => {});
    await watch.pass(MINUTE);
    expect(watch.messages()).toEqual([expect.stringMatching(/health check fails[^]*HTTP 503/)]);

    app.status = 200;
    await watch.pass(MINUTE);
    expect(watch.messages()).toEqual([
      expect.stringContaining('Recovered 7 Jan'),
      expect.stringContaining('the health check passes again'),
    ]);
  });

  it('lets one failure pass', async () => {
    const { app, watch } = await withHealthCheck();
    app.status = 502;
    await watch.pass(30_000);
    app.status = 200;
    await watch.pass(MINUTE);

    expect(watch.messages()).toEqual([]);
  });

  it('does not report each flap', async () => {
    const { app, watch } = await withHealthCheck();
    for (let flap = 0; flap < 12; flap++) {
      app.status = flap % 2 ? 200 : 500;
      await watch.pass(MINUTE);
    }
    expect(watch.messages()).toHaveLength(3);

    await watch.pass(6 * MINUTE);
    expect(watch.messages()).toHaveLength(4);
  });

  it('is confirmed across a restart, but not by a failure of long ago', async () => {
    const { app, watch } = await withHealthCheck();
    app.status = 502;
    await watch.pass(30_000);
    await watch.whileDown(() => watch.jeeves.clock.jump(HOUR));
    expect(watch.open()).toEqual([]);

    await watch.whileDown(() => {});
    expect(watch.open()).toEqual(['1 The health check fails']);
  });

  it('remembers across a restart how long a flapping app has been well', async () => {
    const { app, watch } = await withHealthCheck();
    for (app.status of [500, 200, 500, 200]) await watch.pass(MINUTE);
    await watch.pass(3 * MINUTE);
    await watch.whileDown(() => {});
    expect(watch.open()).toHaveLength(1);

    await watch.pass(2 * MINUTE);
    expect(watch.open()).toEqual([]);
  });

  it('goes on when the date steps back an hour', async () => {
    const { app, watch } = await withHealthCheck();
    watch.jeeves.clock.shiftDate(-HOUR);
    app.status = 503;
    await watch.pass(MINUTE);
    expect(watch.messages()).toEqual([expect.stringContaining('health check fails')]);

    watch.jeeves.clock.shiftDate(-HOUR);
    app.status = 200;
    await watch.pass(MINUTE);
    expect(watch.messages()[1]).toContain('passes again');
  });

  it('names a refused connection, and shows no credentials', async () => {
    const { app, server, watch } = await withHealthCheck('me:p%40ss@');
    expect(app.authorization).toBe(`Basic ${btoa('me:p@ss')}`);

    server.close();
    await watch.pass(MINUTE);
    expect(watch.messages()).toEqual([expect.stringContaining('ECONNREFUSED')]);
    expect(watch.messages()[0]).not.toMatch(/hush|p%40ss/);
  });
});

describe("a sandbox's bridge", () => {
  it('is reported once when its process has died, and not when it was never started', async () => {
    const watch = await createWatch();
    await watch.pass(MINUTE);
    expect(watch.messages()).toEqual([]);

    // A process that is killed leaves its record behind, and nobody holds its lock.
    const { stateDir } = watch.jeeves.services.workspace;
    writeFiles(stateDir, { 'bridges/api.json': '{"port":0,"controlToken":"unused"}' });
    await watch.pass(MINUTE);
    expect(watch.messages()).toEqual([expect.stringMatching(/The bridge is down[^]*has ended/)]);

    await watch.pass(2 * MINUTE);
    expect(watch.messages()).toHaveLength(1);

    rmSync(`${stateDir}/bridges/api.json`);
    await watch.pass(MINUTE);
    expect(watch.open()).toEqual([]);
  });
});

describe('staleness', () => {
  const touch = (watch, name) => {
    const now = new Date(watch.jeeves.clock.now());
    utimesSync(watch.path(name), now, now);
  };

  it.each([
    ['a log', { logMaxAge: '1h' }, 'logs/app.log', 'logs have gone quiet'],
    ['a status file', { statusFile: 'status.md', statusMaxAge: '1h' }, 'status.md', 'is stale'],
  ])(
    'of %s is reported past its age, and so is the end of it',
    async (_name, project, file, title) => {
      const clock = new FakeClock(new Date().toISOString());
      const logs = { 'logs/app.log': '', 'status.md': 'fine' };
      const watch = await createWatch({ project, logs, clock });
      await watch.skip(50 * MINUTE);
      expect(watch.messages()).toEqual([]);

      await watch.skip(20 * MINUTE);
      await watch.skip(HOUR);
      expect(watch.messages()).toEqual([expect.stringContaining(title)]);

      touch(watch, file);
      await watch.pass(MINUTE);
      expect(watch.messages()[1]).toContain('has recovered');
    },
  );

  it('covers a status file that was never written', async () => {
    const watch = await createWatch({ project: { statusFile: 'status.md', statusMaxAge: '10m' } });
    await watch.skip(11 * MINUTE);

    expect(watch.messages()).toEqual([expect.stringContaining('missing for more than 10m')]);
  });

  it('reads a capital M in the config as minutes', async () => {
    const watch = await createWatch({ project: { statusFile: 'status.md', statusMaxAge: '5M' } });
    await watch.skip(6 * MINUTE);

    expect(watch.open()).toEqual(['1 The status file is stale']);
  });

  it('is neither ended nor hidden when the status file can no longer be read', async () => {
    const watch = await createWatch({ project: { statusFile: 'status.md', statusMaxAge: '10m' } });
    await watch.skip(11 * MINUTE);
    symlinkSync(temporaryFolder(), watch.path('status.md'));
    await watch.pass(MINUTE);

    expect(watch.open()).toEqual([
      '1 The status file is stale',
      '1 The status file cannot be read',
    ]);
  });

  it('is not called recovered when its check is taken out of the config', async () => {
    const watch = await createWatch({ project: { statusFile: 'status.md', statusMaxAge: '10m' } });
    await watch.skip(11 * MINUTE);
    watch.jeeves.services.projects.update('api', { statusMaxAge: undefined });
    await watch.pass(5000);

    expect(watch.messages()).toEqual([expect.stringContaining('No longer watched')]);
  });
});
