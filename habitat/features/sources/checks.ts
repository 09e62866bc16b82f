// Looks for what should be there and is not.
import { formatDuration, SECOND, unlessAborted, parseAge } from '../../core/base/clock.ts';
import { codeOf, messageOf } from '../../core/base/errors.ts';
import { openStatusFile } from '../projects/status-file.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { WatchServices } from './context.ts';
import type { AbsenceKind } from '../incidents/incidents.ts';

export interface Finding {
  kind: AbsenceKind;
  source: string;
  /** Unset when all is well. */
  trouble?: { title: string; cause: string; since?: number };
}

/** What following the logs has found out. */
export interface LogState {
  watchedSince: number;
  lastWrittenAt: number | undefined;
  problems: Map<string, string>;
}

const HEALTH_TIMEOUT_MS = 10 * SECOND;

export async function runChecks(
  services: WatchServices,
  project: Project,
  logs: LogState,
  signal: AbortSignal,
): Promise<Finding[]> {
  const [bridge, health] = await Promise.all([
    checkBridge(services, project),
    project.healthUrl ? checkHealth(services, project.healthUrl, signal) : [],
  ]);
  // Nothing can be said of files that are out of reach.
  if (project.remote && bridge[0]?.trouble) return [...bridge, ...health];

  const now = services.clock.now();
  return [
    ...bridge,
    ...health,
    ...checkLogs(project, logs, now),
    ...(await checkStatusFile(services, project, logs.watchedSince)),
  ];
}

async function checkBridge({ bridges }: WatchServices, project: Project): Promise<Finding[]> {
  const { state, problem = '' } = await bridges.probe(project);
  if (state === 'stopped') return [];

  const trouble = state === 'down' ? { title: 'The bridge is down', cause: problem } : undefined;
  return [{ kind: 'bridge', source: 'bridge', trouble }];
}

/** The owner wrote or approved the URL, so unlike a model's it may be a private address. */
async function checkHealth(
  { clock, fetch }: WatchServices,
  healthUrl: string,
  stopped: AbortSignal,
): Promise<Finding[]> {
  const url = new URL(healthUrl);
  const source = url.origin + url.pathname;
  const timeout = new AbortController();
  const signal = AbortSignal.any([stopped, timeout.signal]);
  const cancel = clock.after(HEALTH_TIMEOUT_MS, () => timeout.abort());

  let cause: string | undefined;
  try {
    const request = fetch(source + url.search, { headers: basicAuthOf(url), signal });
    const response = await unlessAborted(request, signal);
    await response.body?.cancel();
    if (!response.ok) cause = `HTTP ${response.status} ${response.statusText}`.trim();
  } catch (error) {
    const reason = (error as Error).cause ?? error;
    cause = timeout.signal.aborted
      ? `No answer in ${formatDuration(HEALTH_TIMEOUT_MS)}`
      : messageOf(reason) || (codeOf(reason) ?? 'No answer');
  } finally {
    cancel();
  }

  const trouble = cause ? { title: 'The health check fails', cause } : undefined;
  return [{ kind: 'health', source, trouble }];
}

/** `fetch` refuses a URL that holds a password. */
function basicAuthOf({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return { authorization: `Basic ${pair.toString('base64')}` };
}

function checkLogs(project: Project, logs: LogState, now: number): Finding[] {
  const findings: Finding[] = [...logs.problems].slice(0, 3).map(([source, cause]) => ({
    kind: 'unreadable',
    source,
    trouble: { title: 'A log cannot be read', cause },
  }));

  if (project.logMaxAge) {
    const { lastWrittenAt, watchedSince } = logs;
    const cause = lastWrittenAt ? 'Nothing was logged' : 'There has been no log';
    const age = { since: lastWrittenAt ?? watchedSince, limit: project.logMaxAge, now };
    const trouble = staleness('The logs have gone quiet', cause, age);
    findings.push({ kind: 'stale-log', source: 'logs', trouble });
  }
  return findings;
}

async function checkStatusFile(
  { clock, logSources }: WatchServices,
  project: Project,
  watchedSince: number,
): Promise<Finding[]> {
  const { statusFile: source, statusMaxAge: limit } = project;
  if (!source || !limit) return [];

  try {
    const file = await openStatusFile(project, source, logSources);
    const info = await file.source.stat(file.route);
    const cause = info ? 'It has not been updated' : 'It has been missing';
    const age = { since: info?.modifiedAt ?? watchedSince, limit, now: clock.now() };
    const trouble = staleness('The status file is stale', cause, age);
    return [{ kind: 'stale-status', source, trouble }];
  } catch (error) {
    const trouble = { title: 'The status file cannot be read', cause: messageOf(error) };
    return [{ kind: 'unreadable', source, trouble }];
  }
}

function staleness(
  title: string,
  cause: string,
  { since, limit, now }: { since: number; limit: string; now: number },
): Finding['trouble'] {
  if (now - since <= (parseAge(limit) ?? Infinity)) return undefined;
  return { title, cause: `${cause} for more than ${limit}.`, since: Math.round(since) };
}
