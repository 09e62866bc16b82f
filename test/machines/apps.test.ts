// Finding apps among processes that are only described. systemd's and Docker's answers are in the
// forms that those programs print.
import { describe, expect, it } from 'vitest';
import { findAgain, findApps } from '../../habitat/machines/apps/find.ts';
import { endingInJournal } from '../../habitat/machines/apps/systemd.ts';

function machineWith(processes, answers = {}) {
  const asked = [];
  const usual = { parent: 1, group: 0, isOwn: true, ageSeconds: 600, memoryBytes: 0 };
  const table = {
    list: async () => ({
      self: 999,
      isRoot: false,
      processes: processes.map(({ line, ...one }, index) => ({
        ...usual,
        pid: index + 10,
        args: line.split(' '),
        ...one,
      })),
    }),
    locate: async (paths) =>
      paths.map((path) => ({
        path,
        checkout: /^(?:\/code\/\w+|\/home\/ann(?:\/\.nvm)?)/.exec(path)?.[0],
      })),
    async ask(question) {
      asked.push(question);
      if (!answers[question.manager]) throw new Error('permission denied');
      return { exits: [], ...answers[question.manager] };
    },
  };
  return { table, asked, find: (folders = []) => findApps(table, folders) };
}

const unit = (fields: object) =>
  Object.entries({
    Id: 'api.service',
    LoadState: 'loaded',
    ActiveState: 'active',
    Type: 'simple',
    MainPID: 10,
    NRestarts: 0,
    ExecMainCode: 0,
    ...fields,
  })
    .map((pair) => pair.join('='))
    .join('\n');
const container = (fields: object) =>
  JSON.stringify({
    name: '/shop-web-1',
    status: 'running',
    pid: 77,
    exitCode: 0,
    restarts: 0,
    folder: '/code/shop',
    oneOff: 'False',
    mounts: [],
    ports: {},
    ...fields,
  });

describe('bare processes', () => {
  it.each([
    ['/code/a/.venv/bin/python3 /code/a/.venv/bin/gunicorn -w 2 app:app', 'gunicorn'],
    ['python3.12 -u manage.py runserver 8000', 'python manage.py runserver'],
    ['python -m uvicorn main:app', 'uvicorn'],
    ['node --max-old-space-size=512 dist/main.js --port 3000', 'node main.js'],
    ['java -Xmx1g -jar target/shop.jar', 'java shop.jar'],
    ['./bin/shop serve --token abc', 'shop serve'],
  ])('%s is %s', async (line, name) => {
    const { apps } = await machineWith([{ line, folder: '/code/a' }]).find();
    expect(apps).toMatchObject([{ name, root: '/code/a' }]);
  });

  it('are not shells, tools, prompts, what an editor or cron runs, passing commands, or Jeeves', async () => {
    const { apps } = await machineWith(
      [
        { line: '-bash' },
        { line: 'vim app.py' },
        { line: 'python3' },
        { line: '/home/ann/.vscode-server/bin/node server-main.js', pid: 50 },
        { line: 'node tsserver.js', parent: 50 },
        { line: '/usr/sbin/CRON -f', pid: 60, folder: '/' },
        { line: 'python3 nightly.py', parent: 60 },
        { line: 'python3 once.py', ageSeconds: 2 },
        { line: 'node jeeves.js telegram', pid: 999 },
        { line: 'node mcp.js', parent: 999, folder: '/code/b' },
      ].map((one) => ({ folder: '/code/a', ...one })),
    ).find();
    expect(apps).toEqual([]);
  });

  it('belong to the deepest project, and never to a home or a version manager that is in git', async () => {
    const { apps } = await machineWith([
      { line: 'node a.js', folder: '/code/mono/web/src' },
      { line: '/home/ann/.nvm/bin/node b.js', folder: '/home/ann' },
      { line: '/srv/shop/shop', folder: '/srv/shop/data' },
    ]).find(['/code/mono', '/code/mono/web']);
    expect(apps.map(({ root }) => root)).toEqual(['/code/mono/web', '/srv/shop']);
  });

  it('have no command to start them when a title hides it, or a supervisor would start a second', async () => {
    const { apps } = await machineWith([
      {
        line: '',
        args: ['gunicorn: master [app]'],
        program: '/usr/bin/python3',
        folder: '/code/a',
      },
      { line: 'python3 /usr/bin/supervisord', pid: 50, folder: '/' },
      { line: './worker', parent: 50, folder: '/code/b' },
      { line: './plain -x', folder: '/code/c', streams: ['', '/code/c/a b', '/code/c/a b'] },
    ]).find();
    expect(apps.map(({ start }) => start)).toEqual([
      undefined,
      undefined,
      "cd /code/c && ./plain -x >>'/code/c/a b' 2>&1",
    ]);
  });

  it('are not kept alive by a worker that has outlived them', async () => {
    const { table } = machineWith([{ line: './shop', folder: '/code/a', group: 5 }]);
    const wanted = { manager: 'process', name: 'shop', root: '/code/a' } as const;
    const found = await findAgain(table, [
      { ...wanted, last: { pids: [5], groups: [5] } },
      { ...wanted, last: { pids: [6], groups: [6] } },
    ]);
    expect(found).toMatchObject([undefined, { pids: [10] }]);
  });
});

describe('managers', () => {
  it('are asked only when they are seen to run', async () => {
    const { table, asked, find } = machineWith([{ line: 'node a.js', folder: '/code/a' }]);
    await find();
    const again = await findAgain(table, [
      { manager: 'pm2', name: 'a', home: '/home/ann/.pm2', root: '/code/a' },
      { manager: 'docker', name: 'a', root: '/code/a' },
    ]);
    expect({ asked, again }).toEqual({ asked: [], again: [undefined, undefined] });
  });

  it("give another user's unit with its journal, and what could not be seen is said", async () => {
    const others = { isOwn: false };
    const { apps, unseen } = await machineWith(
      [
        { line: 'node a.js', ...others, cgroup: '/system.slice/api.service' },
        { line: '/usr/sbin/cron', ...others, cgroup: '/system.slice/cron.service' },
        { line: 'PM2 v7.0.4: God Daemon (/home/bob/.pm2)', ...others },
        { line: 'gunicorn app:app', ...others },
        { line: '/usr/bin/dockerd', ...others },
      ],
      {
        systemd: {
          records: [
            unit({ WorkingDirectory: '/code/api' }),
            unit({ Id: 'cron.service', MainPID: 11 }),
          ],
        },
      },
    ).find();

    expect(apps).toMatchObject([
      {
        name: 'api.service',
        root: '/code/api',
        hasManagerLog: true,
        restart: 'sudo -n systemctl restart api.service',
      },
    ]);
    expect(unseen).toEqual([
      'docker did not answer: permission denied',
      expect.stringContaining("Another user's pm2"),
      expect.stringContaining('Other users run gunicorn'),
      expect.stringContaining('ports and open files of 1 unit'),
    ]);
  });

  it.each([
    [
      { ActiveState: 'failed', Result: 'oom-kill', ExecMainCode: 2, ExecMainStatus: 9 },
      { signal: 'SIGKILL', outOfMemory: 'certain' },
    ],
    [
      {
        ActiveState: 'failed',
        Result: 'exit-code',
        NRestarts: 5,
        ExecMainCode: 1,
        ExecMainStatus: 3,
      },
      { code: 3, isGivenUp: true },
    ],
  ])('say how a unit ended: %j', async (fields, ending) => {
    const { table } = machineWith([], { systemd: { records: [unit({ MainPID: 0, ...fields })] } });
    expect(
      await findAgain(table, [{ manager: 'systemd', name: 'api.service', root: '/' }]),
    ).toMatchObject([{ pids: [], ending }]);
  });

  it('or the journal does, once the unit runs again', () => {
    const lines = [
      'Main process exited, code=killed, status=9/KILL',
      "Failed with result 'oom-kill'.",
    ];
    expect(endingInJournal(lines.map((line) => `vps systemd[1]: api.service: ${line}`))).toEqual({
      signal: 'SIGKILL',
      outOfMemory: 'certain',
    });
  });

  it('give a Compose service with its checkout, port and ending, and no one-off container', async () => {
    const ports = {
      '80/tcp': [{ HostIp: '0.0.0.0', HostPort: '8080' }],
      '53/udp': [{ HostIp: '::', HostPort: '53' }],
      '9/tcp': null,
    };
    const docker = {
      records: [
        container({ ports, restarts: 1 }),
        container({ name: '/shop-run-1', oneOff: 'True' }),
      ],
      exits: ['shop-web-1 oom ', 'shop-web-1 die 137'],
    };
    const { apps } = await machineWith([{ line: '/usr/bin/dockerd' }], { docker }).find();
    expect(apps).toMatchObject([
      {
        name: 'shop-web-1',
        root: '/code/shop',
        addresses: ['0.0.0.0:8080'],
        ending: { code: 137, outOfMemory: 'certain' },
        restart: 'docker restart shop-web-1',
      },
    ]);
  });
});
