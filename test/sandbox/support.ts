import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import type { AddressInfo, Server } from 'node:net';
import { onTestFinished } from 'vitest';
import { DaggerStandIn } from '../../bot/selftest/stand-ins/dagger.ts';
import { serveOnLoopback } from '../../bot/selftest/stand-ins/loopback.ts';
import { architectureOf, provideBinary } from '../../habitat/machines/binary.ts';
import { createRepository } from '../support/git.ts';
import { createJeeves } from '../support/habitat.ts';
import { startProcess } from '../support/program.ts';

export const TOKEN = 'a-token-for-tests-0123456789';

const BINARY = await provideBinary(architectureOf(process.arch), process.env);

/** A script that prints whether a URL answers. The bridge's hosts all have curl. */
export const reach = (url: string) => `curl -s -m 20 ${url} || echo unreachable`;

/** The real binary on a free loopback port, as an owner would run it on a server. */
export async function startServer(folder: string, flags: string[] = [], prefix: string[] = []) {
  const [program, ...args] = [...prefix, BINARY, '--workspace', folder, '--port', '0', ...flags];
  const server = startProcess(program, args, {
    env: { PATH: process.env.PATH, BRIDGE_TOKEN: TOKEN },
  });
  const [, url] = await server.waitFor(/listening on (\S+)\n/);
  return { ...server, url };
}

export async function startDagger() {
  const dagger = new DaggerStandIn();
  const { env, close } = await dagger.listen();
  onTestFinished(close);
  return { dagger, env };
}

interface ProjectOptions {
  files?: Record<string, string>;
  /** Added to the project's entry. */
  entry?: object;
  config?: object;
  env?: Record<string, string | undefined>;
}

/** Jeeves with one project, `app`, which is a real repository. */
export async function createProject({ files, entry, config, env }: ProjectOptions = {}) {
  const checkout = createRepository(files ?? { 'README.md': '# App\n' });
  const agents = [{ id: 'app', projectPath: checkout, ...entry }];
  const jeeves = await createJeeves({ config: { agents, ...config }, env });

  const project = () => jeeves.services.projects.get('app');
  const sandbox = () => jeeves.services.sandboxes.of(project());
  const run = (command: string, more = {}) =>
    jeeves.tool('run_bash', { agentId: 'app', command, ...more });

  /** What a command printed. It has to succeed. */
  async function output(command: string) {
    const result = await run(command);
    if (result.exitCode !== 0) throw new Error(JSON.stringify(result));
    return result.stdout.trim();
  }
  return { jeeves, checkout, project, sandbox, run, output };
}

/** The ids of the processes whose command line holds a text. */
export function processesWith(text: string) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && commandLineOf(name).includes(text))
    .map(Number);
}

function commandLineOf(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return '';
  }
}

export function succeeds(program: string, ...args: string[]) {
  return spawnSync(program, args).status === 0;
}

/** A server on the host's loopback that answers with a text, and notes the paths asked for. */
export async function serveText(text: string) {
  const paths: string[] = [];
  const server = await serveOnLoopback((request) => {
    paths.push(new URL(request.url).pathname);
    return new Response(text);
  });
  onTestFinished(() => server.close());
  return { ...server, paths };
}

/** Starts a server on a free loopback port, until the test ends. Returns the port. */
export async function listenOnLoopback(server: Server) {
  server.on('connection', (socket) => onTestFinished(() => void socket.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}
