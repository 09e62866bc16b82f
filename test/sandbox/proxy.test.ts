// The rules are tried on a made-up machine, which dials nothing. The proxy meets only the test's servers.
import { createHash, randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import * as net from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { runProcess } from '../../habitat/core/base/processes.ts';
import { findRegistries } from '../../habitat/sandbox/network/registries.ts';
import { SandboxProxy } from '../../habitat/sandbox/network/proxy.ts';
import { placeOf, routeTo } from '../../habitat/sandbox/network/routes.ts';
import { temporaryFolder } from '../support/folders.ts';
import { listenOnLoopback, serveText } from './support.ts';

describe('where a sandbox may connect', () => {
  const names = {
    'example.com': ['93.184.215.14'],
    'mixed.example.com': ['93.184.215.14', '127.0.0.1'],
    'mirror.example.com': ['10.0.0.5'],
    'me.example.com': ['2a01:4f8::1'],
  };
  const machine = {
    ownAddresses: () => ['95.216.0.1', '2a01:04f8:0:0:0:0:0:1'],
    async resolve(host) {
      if (!names[host]) throw new Error('not found');
      return names[host].map((address) => ({ address, family: net.isIP(address) }));
    },
  };
  const mirrors = [new URL('https://mirror.example.com/npm/')];
  const route = (url, env = {}) => routeTo(new URL(url), { mirrors, env }, machine);

  it.each([
    ['https://example.com', '93.184.215.14'],
    ['https://MIRROR.example.com.:443', '10.0.0.5'],
  ])('%s leads to the address that was checked', async (url, address) => {
    expect(await route(url)).toEqual({ addresses: [{ address, family: 4 }] });
  });

  it.each([
    ['http://127.0.0.1:5432', 'private'],
    ['http://2130706433', 'private'],
    ['http://0.0.0.0', 'private'],
    ['http://[::ffff:10.0.0.1]', 'private'],
    ['http://169.254.0.1', 'private'],
    ['https://mixed.example.com', 'private'],
    ['https://mirror.example.com:5432', 'private'],
    ['http://mirror.example.com', 'private'],
    ['https://10.0.0.5', 'private'],
    ['https://95.216.0.1', 'own address'],
    ['https://[64:ff9b::5fd8:1]', 'own address'],
    ['https://me.example.com', 'own address'],
  ])('%s is refused, with or without an upstream proxy', async (url, reason) => {
    await expect(route(url)).rejects.toThrow(reason);
    await expect(route(url, { all_proxy: 'proxy.test:3128' })).rejects.toThrow(reason);
  });

  it("leaves to the host's proxy a public name that only it can resolve", async () => {
    const env = { HTTPS_PROXY: 'http://proxy.test:3128', no_proxy: '10.0.0.0/8, .example.com' };
    expect(await route('https://example.org', env)).toEqual({ upstream: new URL(env.HTTPS_PROXY) });
    expect(await route('https://mirror.example.com', env)).toHaveProperty('addresses');
    await expect(route('https://db', env)).rejects.toThrow('private network');
    await expect(route('https://db.internal', env)).rejects.toThrow('private network');
  });
});

describe('the proxy', () => {
  async function start(mirror: string, env = {}) {
    const proxy = new SandboxProxy({ mirrors: [new URL(mirror)], env });
    onTestFinished(() => proxy.close());
    const { port } = (
      await proxy.listen({ host: '127.0.0.1', port: 0 })
    ).address() as net.AddressInfo;
    return async (flags: string[], input?: string) => {
      const args = ['-sS', '-x', `127.0.0.1:${port}`, ...flags, mirror];
      const { stdout, stderr } = await runProcess('curl', args, { env: {}, input });
      return stdout + stderr;
    };
  }

  it.each([[[]], [['-p']]])('carries a large upload whole, with curl %j', async (flags) => {
    const server = createServer((request, response) => {
      request.pipe(createHash('sha1').setEncoding('hex')).pipe(response);
    });
    const curl = await start(`http://127.0.0.1:${await listenOnLoopback(server)}/`);
    const body = randomBytes(4_000_000).toString('hex');
    expect(await curl([...flags, '-T', '-'], body)).toBe(
      createHash('sha1').update(body).digest('hex'),
    );
  });

  it('says so when a server is down or breaks off, and goes on serving', async () => {
    const server = net.createServer((socket) =>
      socket.once('data', () => socket.resetAndDestroy()),
    );
    const curl = await start(`http://127.0.0.1:${await listenOnLoopback(server)}`);
    expect(await curl([])).toMatch(/^Could not reach 127\.0\.0\.1:\d+/);
    expect(await curl(['-p'])).toContain('curl: (5');

    server.close();
    expect(await curl([])).toContain('ECONNREFUSED');
    expect(await curl(['-p'])).toContain('502');
    expect(await curl(['--request-target', '/'])).toContain('This is a proxy');
  });

  it("goes through the host's HTTP proxy, with its password", async () => {
    const { port } = await serveText('tunnelled');
    const seen = [];
    const note = ({ url, headers }) => seen.push([url, headers['proxy-authorization']]);
    const upstream = createServer((request, response) => note(request) && response.end('plain'));
    upstream.on('connect', (request, socket) => {
      note(request);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(net.connect(port, '127.0.0.1')).pipe(socket);
    });
    const url = `http://me:p%40ss@127.0.0.1:${await listenOnLoopback(upstream)}`;
    const curl = await start('http://mirror.invalid/a', { http_proxy: url, https_proxy: url });

    expect([await curl([]), await curl(['-p'])]).toEqual(['plain', 'tunnelled']);
    const login = `Basic ${btoa('me:p@ss')}`;
    expect(seen).toEqual([
      ['http://mirror.invalid/a', login],
      ['mirror.invalid:80', login],
    ]);
  });

  it("goes through the host's SOCKS proxy", async () => {
    const { port } = await serveText('tunnelled');
    const heard = [];
    const upstream = net.createServer((socket) => {
      const answers = [
        [5, 2],
        [1, 0],
        [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
      ];
      socket.on('data', function answer(data) {
        heard.push(data.toString('latin1'));
        socket.write(Buffer.from(answers.shift()));
        if (answers.length > 0) return;
        socket.off('data', answer).pipe(net.connect(port, '127.0.0.1')).pipe(socket);
      });
    });
    const all_proxy = `socks5h://me:pw@127.0.0.1:${await listenOnLoopback(upstream)}`;
    const curl = await start('http://mirror.invalid/', { all_proxy });

    expect([await curl([]), await curl(['-p'])]).toEqual(['tunnelled', 'tunnelled']);
    expect(heard.slice(1, 3)).toEqual(['\x01\x02me\x02pw', '\x05\x01\0\x03\x0emirror.invalid\0P']);
  });
});

describe("the host's mirrors", () => {
  function find(files, env = {}) {
    const home = temporaryFolder(files);
    const found = findRegistries({ npm_config_prefix: home, ...env }, home, `${home}/etc`);
    return { ...found, places: found.mirrors.map(placeOf).filter((one) => one.includes('.test')) };
  }

  it("are read from each package manager's files, and a variable wins", () => {
    const found = find(
      {
        '.npmrc':
          '\uFEFFregistry = "http://npm.test:4873/"\r\n; registry=http://old.test\r\n@shop:registry=https://scope.test/\r\ncafile=/ca.pem',
        'etc/pip.conf':
          '[global]\nindex-url = http://old.test/simple\nextra_index_url =\n  https://a.test/simple\n  https://b.test:8443/simple',
        '.gitconfig': '[http]\n\tsslCAInfo = /git.pem',
        '.config/go/env': 'GOPROXY=http://go.test:3000,direct\nGOFLAGS=-x',
        '.cargo/config.toml':
          '[source.crates-io]\nreplace-with = "near" # fast\n[source.near]\nregistry = \'sparse+https://cargo.test/index/\'\n[build]\njobs = 2',
        'etc/apt/sources.list':
          'deb [arch=amd64] http://apt.test/debian x main\n# deb http://old.test',
        'etc/apt/sources.list.d/more.sources': 'URIs: https://apt2.test/debian',
        'etc/apt/sources.list.d/off.list.save': 'deb http://old.test/debian x main',
        'etc/apt/apt.conf.d/01proxy': 'Acquire::http::Proxy "http://cache.test:3142";',
      },
      { PIP_INDEX_URL: 'http://pip.test/simple' },
    );

    expect(found.places.sort().join(' ')).toBe(
      'a.test:443 apt.test:80 apt2.test:443 b.test:8443 cargo.test:443 go.test:3000 ' +
        'npm.test:4873 pip.test:80 scope.test:443',
    );
    expect(found).toMatchObject({
      npmrc: 'registry=http://npm.test:4873/\n@shop:registry=https://scope.test/\n',
      cargoConfig:
        'source.crates-io.replace-with = "near"\nsource.near.registry = "sparse+https://cargo.test/index/"\n',
      certificates: { npm_config_cafile: '/ca.pem', GIT_SSL_CAINFO: '/git.pem' },
      aptProxy: 'http://cache.test:3142',
    });
    expect(found.variables).toEqual({
      GOPROXY: 'http://go.test:3000,direct',
      PIP_INDEX_URL: 'http://pip.test/simple',
      PIP_EXTRA_INDEX_URL: 'https://a.test/simple https://b.test:8443/simple',
    });
  });

  it('are not handed to a sandbox when they need a login, or lie on the disk', () => {
    const found = find({
      '.npmrc': 'registry=https://npm.test/\n//npm.test/:_authToken=secret',
      '.pip/pip.conf': '[global]\nindex-url = https://me:secret@pip.test/simple',
      '.cargo/config.toml':
        '[source.crates-io]\nreplace-with = "vendored"\n[source.vendored]\ndirectory = "/vendor"',
    });
    expect([found.npmrc, found.cargoConfig, found.variables]).toEqual(['', '', {}]);
  });
});
