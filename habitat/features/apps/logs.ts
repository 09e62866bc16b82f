// An app's logs, as a project's settings name them.
import { posix } from 'node:path';
import { formatDuration, MINUTE, SECOND } from '../../core/base/clock.ts';
import { isInside } from '../../core/base/paths.ts';
import { clip, stripColours } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { AppId, Sighting } from '../../machines/apps/app.ts';
import {
  eventsIn,
  excerptOf,
  frameIn,
  lastLinesOf,
  recentLogs,
  sampleOf,
  type RecentLog,
} from '../logs/index.ts';
import type { AppServices } from './context.ts';

type LogPatterns = NonNullable<Project['logPatterns']>;
type LogCommand = NonNullable<Project['logCommands']>[number];

/** Enough to reach the exception at the top of a long trace. */
const LINES_READ = 300;
const LINES_SHOWN = 4;
/** A manager, and the app as it starts again, write about this many lines after a crash. */
const LINES_AFTER_A_CRASH = 8;
const LONGEST_LINE = 200;
const AT_ONCE_MS = 5 * SECOND;
const DATE = /20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_T]?\d\d(?:[-_:]?\d\d){0,2})?/g;

/** The patterns for those of an app's files that `known` does not match yet. `root` is its project's folder. */
export function newPatterns(
  { manager, logs }: Pick<Sighting, 'manager' | 'logs'>,
  root: string,
  known: LogPatterns,
): LogPatterns {
  const found: LogPatterns = [];
  for (const path of logs) {
    const name = isInside(root, path) ? posix.relative(root, path) : path;
    const matches = ({ pattern }: LogPatterns[number]): boolean =>
      [name, path].some((one) => one === pattern || posix.matchesGlob(one, pattern));
    if ([...known, ...found].some(matches)) continue;

    // Tomorrow's file has another date, and another instance of a pm2 app another number.
    const dated = literal(name).replace(DATE, '*');
    const pattern =
      manager === 'pm2' ? dated.replace(/-(out|error)-\d+\.log$/, '-$1-*.log') : dated;
    found.push({ pattern, format: /\.(?:jsonl|ndjson)$/.test(path) ? 'jsonl' : 'plain' });
  }
  return found;
}

export function managerLogOf({ manager, name, user }: AppId): LogCommand | undefined {
  if (manager === 'docker') return { container: name };
  return manager === 'systemd' ? { unit: name, ...(user && { user }) } : undefined;
}

/** The end of the log that it wrote last. Of two that it wrote at once, that of its errors. */
export async function readLastLines(
  services: AppServices,
  project: Project,
  app: AppId,
  files: string[],
): Promise<{ log: string; lines: string[] } | undefined> {
  const only = (paths: string[], command?: LogCommand): Project => ({
    ...project,
    logPatterns: paths.map((path) => ({ pattern: literal(path), format: 'plain' })),
    logCommands: command && [command],
  });
  const writtenIn = async (logs: Project): Promise<RecentLog[]> =>
    (await recentLogs(services.machines, logs)).filter(({ size }) => size > 0);
  const own = await writtenIn(only(files));
  // Its streams are all that a quick look shows, and one that died at once was never seen at all.
  const written = own.length === 0 && project.apps?.length === 1 ? await writtenIn(project) : own;
  const latest = written.filter(
    ({ mtime }) => Date.parse(written[0]?.mtime ?? '') - Date.parse(mtime) < AT_ONCE_MS,
  );
  const isLatest = (path: string): boolean =>
    latest.some((log) => path === log.file || path.endsWith(`/${log.file}`));
  const file = files.find(isLatest) ?? latest[0]?.file;

  const command = managerLogOf(app);
  for (const log of [...(command ? [only([], command)] : []), ...(file ? [only([file])] : [])]) {
    // The journal may be closed to Jeeves's user, while a file is not.
    const tail = await lastLinesOf(services, log, LINES_READ).catch(() => undefined);
    if (!tail?.lines.length) continue;

    // Old lines must not pass for its last words.
    const writtenAt = Date.parse(written.find((one) => one.file === tail.file)?.mtime ?? '');
    const age = services.clock.now() - writtenAt;
    const when = age > MINUTE ? `, from ${formatDuration(age)} earlier` : '';
    return { log: posix.basename(tail.file) + when, lines: tail.lines.map(stripColours) };
  }
  return undefined;
}

/** A few lines for a card. A trace ends in other people's frames, so its exception is shown instead. */
export function lastWordsIn(lines: string[]): string {
  const shown = (some: string[]): string[] =>
    some.slice(-LINES_SHOWN).map((line) => clip(line, LONGEST_LINE));
  // In a crash loop, the next start may have written only the first half of its trace.
  const crash = [...eventsIn(lines)].findLast(
    ({ exception }) => exception && !exception.message.startsWith('Traceback'),
  );
  const after = withoutFrames(lines.slice((crash?.last ?? -1) + 1));
  if (!crash || after.length > LINES_AFTER_A_CRASH)
    return shown(after.length > 0 ? after : lines).join('\n');

  const sample = sampleOf(lines, crash);
  return [
    excerptOf(sample) ?? sample,
    ...(after.length > LINES_SHOWN ? ['…'] : []),
    ...shown(after),
  ].join('\n');
}

/** Python shows a frame's source under it, further in. */
function withoutFrames(lines: string[]): string[] {
  let isInTrace = false;
  return lines.filter((line) => {
    isInTrace = Boolean(frameIn(line)) || (isInTrace && /^\s/.test(line));
    return !isInTrace;
  });
}

function literal(path: string): string {
  return path.replace(/[*[\]{}()\\]/g, '?');
}
