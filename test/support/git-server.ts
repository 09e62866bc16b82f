import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { serveOnLoopback } from '../../bot/selftest/stand-ins/loopback.ts';
import { git } from './git.ts';

/** Serves a repository as plain files over loopback HTTP, behind `user:password` if one is given. */
export async function serveRepository(folder: string, credentials?: string) {
  git(folder, 'update-server-info');
  const requests: string[] = [];

  const server = await serveOnLoopback((request) => {
    const { pathname } = new URL(request.url);
    requests.push(pathname);
    if (credentials && request.headers.get('authorization') !== `Basic ${btoa(credentials)}`) {
      return new Response('', { status: 401, headers: { 'www-authenticate': 'Basic' } });
    }
    const file = join(folder, pathname.replace(/^\/app\.git/, '.git'));
    return existsSync(file) ? new Response(readFileSync(file)) : new Response('', { status: 404 });
  });
  onTestFinished(() => server.close());
  return { url: `${server.url}/app.git`, requests };
}
