import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { openFrontDoor } from '../../habitat/sandbox/bridges/front-door.ts';

const USUAL = { authorization: 'Bearer token', 'content-type': 'application/json' };
const CHUNKED = { 'transfer-encoding': 'chunked' };
const echo = async (body) => ({ status: 200, contentType: 'application/json', body: `${body}` });

async function open(forward = echo) {
  const door = await openFrontDoor({
    token: 'token',
    controlToken: 'control',
    forward,
    check: async () => {},
    stop() {},
  });
  onTestFinished(() => door.close());

  const start = ({ headers, body = '{}', ...more } = {}) =>
    request({
      host: '127.0.0.1',
      port: door.port,
      path: '/mcp',
      method: 'POST',
      agent: false,
      headers: { ...USUAL, ...headers },
      ...more,
    })
      .on('error', () => {})
      .end(body);

  async function send(options) {
    const [response] = await once(start(options), 'response');
    return [response.statusCode, await text(response)];
  }
  return { start, send };
}

describe("a bridge's loopback port", () => {
  it('passes a request on, whether or not it states its length', async () => {
    const { send } = await open();
    expect(await send({ body: '{"a":"é"}' })).toEqual([200, '{"a":"é"}']);
    expect(await send({ body: '{"a":1}', headers: CHUNKED })).toEqual([200, '{"a":1}']);
  });

  it.each([
    ['a browser', { headers: { origin: 'http://localhost' } }, 403],
    ['another host name', { headers: { host: 'site.invalid' } }, 403],
    ['a wrong token', { headers: { authorization: 'Bearer control' } }, 401],
    ["the bridge's token at /control", { path: '/control', method: 'DELETE', body: '' }, 401],
    ['another path', { path: '/' }, 404],
    ['a GET', { method: 'GET', body: '' }, 405],
    ['a form', { headers: { 'content-type': 'text/plain' } }, 415],
    ['over 4 MiB', { body: 'x'.repeat(4 * 1024 ** 2 + 1) }, 413],
    ['over 4 MiB in chunks', { body: 'x'.repeat(4 * 1024 ** 2 + 1), headers: CHUNKED }, 413],
  ])('refuses %s', async (_name, options, status) => {
    const { send } = await open();
    expect((await send(options))[0]).toBe(status);
  });

  it('says why the sandbox did not answer', async () => {
    const { send } = await open(() => Promise.reject(new Error('It has ended.')));
    expect(await send()).toEqual([502, 'It has ended.']);
  });

  it.each([{}, CHUNKED])('gives a request up when its caller leaves (%j)', async (headers) => {
    const arrived = Promise.withResolvers();
    const { start } = await open((_body, signal) => new Promise(() => arrived.resolve(signal)));
    const caller = start({ headers });
    const signal = await arrived.promise;

    caller.destroy();
    await expect.poll(() => signal.aborted).toBe(true);
  });
});
