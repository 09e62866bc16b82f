import { execFileSync } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { serveOnLoopback } from '../../bot/selftest/stand-ins/loopback.ts';
import { temporaryFolder } from './folders.ts';

/** An npm registry with one package, `double`. */
export async function serveRegistry() {
  const manifest = { name: 'double', version: '1.0.0' };
  const folder = temporaryFolder({
    'package/package.json': JSON.stringify(manifest),
    'package/index.js': 'module.exports = (n) => n * 2;',
  });
  const tarball = execFileSync('tar', ['-czf', '-', 'package'], { cwd: folder });
  const server = await serveOnLoopback(({ url }) => {
    if (url.endsWith('.tgz')) return new Response(tarball);
    const versions = { '1.0.0': { ...manifest, dist: { tarball: `${server.url}/double.tgz` } } };
    return Response.json({ name: 'double', versions });
  });
  onTestFinished(() => server.close());
  return server.url;
}
