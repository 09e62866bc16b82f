import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { join } from 'node:path';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { describe, expect, it, onTestFinished } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../habitat/core/base/clock.ts';
import { probe } from '../../../habitat/features/sources/health/probe.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { temporaryFolder } from '../../support/folders.ts';
import { createWatch } from './support.ts';

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

/** A site whose `moves` redirect, and whose every other page answers with `site.body`. */
async function startSite(moves = {}) {
  const site = { body: '{"db": "OK"}', requests: 0, url: '' };
  const server = createServer(({ url }, response) => {
    site.requests++;
    const headers = { connection: 'close', ...(moves[url] && { location: moves[url] }) };
    response.writeHead(moves[url] ? 302 : 200, headers).end(site.body);
  });
  site.url = `http://${await listening(server)}`;
  return site;
}

async function faultOf(healthUrl: string, healthText?: string) {
  const services = { clock: new FakeClock(), fetch };
  return (await probe(services, { healthUrl, healthText }, new AbortController().signal)).fault;
}

describe('a redirect', () => {
  it.each([
    ['/health', '/health/'],
    ['/', '/en/'],
    ['/', '/authors'],
  ])('from %s to %s is followed', async (from, to) => {
    const site = await startSite({ [from]: to });
    expect(await faultOf(site.url + from)).toBeUndefined();
    expect(site.requests).toBe(2);
  });

  it.each([
    ['/health', '/login'],
    ['/health', '/'],
    ['/', '/users/sign_in'],
    ['/', '/maintenance.html'],
  ])('from %s to %s is not health', async (from, to) => {
    const site = await startSite({ [from]: `${to}?next=hush` });
    expect(await faultOf(site.url + from)).toBe(
      `HTTP 302 Found, to another page: ${site.url}${to}`,
    );
  });

  it('to another site is not health, and is not followed', async () => {
    const other = await startSite();
    const site = await startSite({ '/health': `${other.url}/health` });

    expect(await faultOf(`${site.url}/health`, 'ok')).toContain('to another site');
    expect(other.requests).toBe(0);
  });

  it('is judged by the text where there is one, and ends in a loop', async () => {
    const site = await startSite({ '/health': '/v2/ready', '/loop': '/loop' });

    expect(await faultOf(`${site.url}/health`, 'ok')).toBeUndefined();
    expect(await faultOf(`${site.url}/health`, 'fine')).toContain('does not hold the text: fine');
    expect(await faultOf(`${site.url}/loop`)).toContain('redirects more than 10 times');
  });
});

describe('/health', () => {
  it('sets the URL and a text as a phone types it, and the watch alerts when that is gone', async () => {
    const site = await startSite();
    const watch = await createWatch({ fetch });
    expect(await watch.jeeves.ask('/health api')).toContain('has no health check');
    expect(await watch.jeeves.ask(`/health api ${site.url}/health`)).toContain('passes');
    expect(await watch.jeeves.ask('/health api Text “db”:  “ok”')).toContain('passes');

    site.body = '{"db": "down"}';
    await watch.pass(MINUTE);
    expect(watch.messages().at(-1)).toMatch(/health check fails[^]*HTTP 200, but the answer does/);

    await watch.jeeves.say('/health api off');
    await watch.pass(5000);
    expect(watch.open()).toEqual([]);
  });

  it('changes nothing for words that it cannot place, or for a guest', async () => {
    const { jeeves } = await createWatch();
    const guest = { conversation: 'telegram-2', sender: { id: '2', isOwner: false } };

    expect(await jeeves.ask('/health api localhost:3000')).toContain('nothing has changed');
    expect(await jeeves.ask('/health api text ok')).toContain('needs a health URL first');
    expect(await jeeves.ask('/health api http://app.invalid/', guest)).toContain('owner');
    expect(jeeves.services.projects.get('api').healthUrl).toBeUndefined();
  });
});

describe('a certificate', () => {
  const trusted = getCACertificates();

  function issue(days: number) {
    const folder = temporaryFolder();
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days ${days} -subj /CN=test -addext subjectAltName=IP:127.0.0.1`;
    execFileSync('openssl', args.split(' '), { cwd: folder, stdio: 'pipe' });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name), 'utf8'));
    setDefaultCACertificates([cert]);
    onTestFinished(() => setDefaultCACertificates(trusted));
    return { key, cert };
  }

  it('is told 14 days before its end, again near it, and when it is renewed', async () => {
    const server = createSecureServer(issue(20), (_request, response) =>
      response.writeHead(200, { connection: 'close' }).end(),
    );
    const project = { healthUrl: `https://${await listening(server)}/health` };
    const clock = new FakeClock(new Date().toISOString());
    const watch = await createWatch({ project, clock, fetch });
    await watch.skip(5 * DAY);
    expect(watch.messages()).toEqual([]);

    await watch.skip(DAY + HOUR);
    await watch.skip(DAY);
    expect(watch.messages()).toEqual([expect.stringContaining('certificate is about to expire')]);
    expect(watch.jeeves.services.incidents.availability('api').state).toBe('up');

    await watch.skip(11 * DAY);
    expect(watch.messages().slice(1)).toEqual([expect.stringContaining('expires in')]);

    server.setSecureContext(issue(90));
    await watch.skip(HOUR);
    expect(watch.messages().at(-1)).toContain('has been renewed');
  });
});
