// The binary, as other people's MCP clients see it.
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../../habitat/core/base/paths.ts';
import { HabitatBridgeClient } from '../../habitat/machines/bridge-client.ts';
import { temporaryFolder } from '../support/folders.ts';
import { startProcess } from '../support/program.ts';
import { startServer, TOKEN } from './support.ts';

describe('the bridge server', () => {
  it('serves the official TypeScript client', async () => {
    const { url } = await startServer(temporaryFolder({ 'a.txt': 'hello' }));
    const client = new Client({ name: 'test', version: '1' });
    const requestInit = { headers: { authorization: `Bearer ${TOKEN}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

    expect(client.getServerVersion()).toMatchObject({ name: 'habitat-bridge', version: '1.0.0' });
    expect((await client.listTools()).tools.map(({ name }) => name).join(' ')).toBe(
      'apps_ask apps_list apps_locate apps_probe apps_pulse ' +
        'bridge_health bridge_logs bridge_round exec_read exec_run fs_exists fs_list fs_read fs_search fs_stat ' +
        'fs_write git_clone git_commit git_push git_status machine_vitals',
    );
    expect(await client.callTool({ name: 'fs_read', arguments: { path: 'a.txt' } })).toMatchObject({
      content: [{ type: 'text', text: 'hello' }],
      structuredContent: { content: 'hello', size: 5 },
    });
    expect(
      await client.callTool({ name: 'exec_run', arguments: { command: 'exit 2' } }),
    ).toMatchObject({
      isError: true,
      structuredContent: { exitCode: 2 },
    });
    await client.close();
  });

  it.each([
    'server-initialize',
    'ping',
    'logging-set-level',
    'tools-list',
    'dns-rebinding-protection',
  ])('passes the conformance scenario %s', async (scenario) => {
    const { url } = await startServer(temporaryFolder(), ['--no-auth']);
    const program = join(PACKAGE_ROOT, 'node_modules/.bin/conformance');
    const args = [program, 'server', '--url', url, '--scenario', scenario];
    const { stdout, exitCode } = await startProcess(process.execPath, args, {
      cwd: temporaryFolder(),
    }).exited;

    expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
    expect(exitCode).toBe(0);
  });
});

describe('HabitatBridgeClient', () => {
  it('connects by host and port, and says when the token or the server is wrong', async () => {
    const server = await startServer(temporaryFolder());
    const place = { host: 'localhost', port: Number(new URL(server.url).port), timeout: 60_000 };
    await expect(new HabitatBridgeClient(place).connect()).rejects.toMatchObject({
      code: 'BRIDGE_UNAUTHORIZED',
    });

    const client = new HabitatBridgeClient({ ...place, token: TOKEN });
    await client.connect();
    expect(client.isConnected()).toBe(true);
    await client.disconnect();
    expect(client.isConnected()).toBe(false);

    const stray = new HabitatBridgeClient({ url: `${server.url}/wrong`, token: TOKEN });
    await expect(stray.connect()).rejects.toThrow(/404.*Check the URL/);

    await server.stop();
    await expect(client.readFile('a')).rejects.toMatchObject({ code: 'BRIDGE_UNREACHABLE' });
  });
});
