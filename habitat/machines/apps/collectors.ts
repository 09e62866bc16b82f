// The process table of this machine, and that of one behind a bridge.
import { existsSync } from 'node:fs';
import { get } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { formatDuration, systemClock } from '../../core/base/clock.ts';
import { withDeadline } from '../../core/base/deadline.ts';
import { JeevesError, messageOf } from '../../core/base/errors.ts';
import { isInside, realPathOf } from '../../core/base/paths.ts';
import type { Environment } from '../../core/base/processes.ts';
import { clientOf } from '../bridge-client.ts';
import type { Endpoint } from '../bridge-protocol.ts';
import { questionOf, type Rounds } from '../rounds.ts';
import { readVitals } from '../vitals.ts';
import { listFromProc, pulseFromProc, type Scope } from './proc.ts';
import { listFromPs, pulseFromSignals } from './ps.ts';
import { askManager } from './questions.ts';
import type { Place, ProcessTable } from './table.ts';

const PULSE_AGE_MS = 2500;
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

/** The only folders whose processes are looked at, on any machine. With none, all are. */
function scopeIn(env: Environment): string[] {
  return (env.JEEVES_APPS_UNDER ?? '').split(delimiter).filter(Boolean);
}

export function localProcesses(
  env: () => Environment,
  hasProc = process.platform === 'linux',
): ProcessTable {
  const list: ProcessTable['list'] = async ({ detailed }) => {
    const under = scopeIn(env()).map((folder) => realPathOf(folder));
    const isInScope: Scope = (folder) =>
      under.length === 0 || under.some((one) => folder && isInside(one, folder));
    return hasProc ? listFromProc(isInScope, detailed) : listFromPs(env(), isInScope, detailed);
  };

  return {
    list,
    pulse: async (pids) => (hasProc ? pulseFromProc(pids) : pulseFromSignals(pids)),
    ask: (question) =>
      askManager(question, env(), async () => (await list({ detailed: false })).processes),
    locate: async (paths) => paths.map(placeOf),
    vitals: (query) => readVitals({ ...query, under: scopeIn(env()) }, env()),
    statusOf,
  };
}

export function remoteProcesses(endpoint: () => Endpoint, rounds: Rounds): ProcessTable {
  const call = <Data>(tool: string, args: object): Promise<Data> =>
    explained(
      async () => (await clientOf({ endpoint: endpoint() }).callTool(tool, args)).structuredContent,
    );

  /** It rides in the round that the machine's logs take anyway. */
  async function pulse(pids: number[]): Promise<unknown> {
    const [answer] = await rounds.ask(endpoint, [questionOf('apps_pulse', { pids })], PULSE_AGE_MS);
    if (answer?.data) return answer.data;
    throw new JeevesError('BRIDGE_COMMAND_FAILED', answer?.message ?? 'The bridge gave no reason.');
  }

  async function explained<Data>(request: () => Promise<unknown>): Promise<Data> {
    try {
      return (await request()) as Data;
    } catch (error) {
      if (!messageOf(error).includes('unknown tool')) throw error;
      const remedy = "Copy the binary from this Jeeves's dist/bridge/ over it, and start it again.";
      throw new JeevesError('BRIDGE_OUTDATED', `The bridge is too old to see apps. ${remedy}`);
    }
  }

  return {
    list: (options) => call('apps_list', options),
    pulse: (pids) => explained(() => pulse(pids)),
    ask: (question) => call('apps_ask', question),
    locate: async (paths) => (await call<{ places: Place[] }>('apps_locate', { paths })).places,
    vitals: (query) => call('machine_vitals', query),
    statusOf: async (url, timeout) =>
      (await call<{ status: number }>('apps_probe', { url, timeout })).status,
  };
}

/** Holds another machine's table to the folders that this one's is held to. */
export function confined(table: ProcessTable, env: () => Environment): ProcessTable {
  return {
    ...table,
    list: (options) => table.list({ ...options, under: scopeIn(env()) }),
    vitals: (query) => table.vitals({ ...query, under: scopeIn(env()) }),
  };
}

function placeOf(asked: string): Place | null {
  try {
    const path = realPathOf(asked);
    for (let folder = path; folder !== '/'; folder = dirname(folder)) {
      if (existsSync(join(folder, '.git'))) return { path, checkout: folder };
    }
    return { path };
  } catch {
    // It lies in a folder that Jeeves's user may not enter.
    return null;
  }
}

/** It follows no redirect, which could lead off the machine. */
async function statusOf(url: string, ms: number): Promise<number> {
  const { protocol, hostname } = new URL(url);
  if (protocol !== 'http:' || !LOOPBACK.test(hostname)) {
    throw new JeevesError('INVALID_INPUT', 'Give an http:// URL on localhost.');
  }
  const deadline = { clock: systemClock, ms, message: `No answer in ${formatDuration(ms)}` };
  return withDeadline(
    deadline,
    (signal) =>
      new Promise<number>((resolve, reject) => {
        get(url, { signal, agent: false }, (response) => {
          resolve(response.statusCode ?? 0);
          response.destroy();
        }).on('error', reject);
      }),
  );
}
