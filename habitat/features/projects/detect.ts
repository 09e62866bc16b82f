// Finds a new project's logs, status file and test command by looking, with no model.
import type { FileSource } from '../../core/base/file-source.ts';
import { shortHash } from '../../core/base/hash.ts';
import type { Project } from '../../core/workspace/config.ts';
import { namesIn } from '../../machines/optional-files.ts';
import { filesOfSource } from '../../sandbox/setup/project-files.ts';
import { findTestCommands } from '../../sandbox/setup/test-commands.ts';

/** Only what the project's entry does not have yet. */
export interface Detected {
  logPatterns?: NonNullable<Project['logPatterns']>;
  statusFile?: string;
  testCommand?: string;
}

const LOG_FOLDERS = ['logs', 'log', 'var/log', 'storage/logs', 'data/logs', 'tmp/logs'];
const LOG_FORMATS = { log: 'plain', jsonl: 'jsonl', ndjson: 'jsonl' } as const;
const STATUS_FILE = /^(status|health)\.(md|txt|json)$/i;
const SUBFOLDERS_SEEN = 5;

export async function detect(project: Project, source: FileSource): Promise<Detected> {
  const names = await namesIn(source, '.');
  const logPatterns = project.logPatterns?.length ? [] : await findLogs(source, names);
  const statusFile = project.statusFile ? undefined : names.find((name) => STATUS_FILE.test(name));
  const [testCommand] = project.commands?.test ? [] : await findTestCommands(filesOfSource(source));
  return {
    ...(logPatterns.length > 0 && { logPatterns }),
    ...(statusFile && { statusFile }),
    ...(testCommand && { testCommand }),
  };
}

/** One plain line for each finding. */
export function describeDetected({ logPatterns, statusFile, testCommand }: Detected): string[] {
  return [
    logPatterns && `Logs: ${logPatterns.map(({ pattern }) => pattern).join(', ')}`,
    statusFile && `Status file: ${statusFile}`,
    testCommand && `Tests: ${testCommand}`,
  ].filter((line) => line !== undefined);
}

/** A button carries this, so that a tap saves only the findings that its card showed. */
export function fingerprintOf(detected: Detected): string {
  return shortHash(JSON.stringify(detected), 8);
}

type LogPatterns = NonNullable<Detected['logPatterns']>;

async function findLogs(source: FileSource, rootNames: string[]): Promise<LogPatterns> {
  // At the top of a project, a .jsonl file is more often data than a log.
  const rootLogs = rootNames.filter((name) => /(?<!-debug|-error)\.log$/.test(name));
  const patterns = patternsFor('', rootLogs);

  for (const folder of LOG_FOLDERS) {
    if (!rootNames.includes(folder.split('/')[0] ?? '')) continue;
    const names = await namesIn(source, folder);
    const nested = await namesBelow(source, folder, names, 2);

    const isNested = patternsFor('', nested).length > 0;
    patterns.push(...patternsFor(isNested ? `${folder}/**/` : `${folder}/`, [...names, ...nested]));

    // A fresh clone has no logs yet, only the placeholder that keeps their folder in git.
    if (names.length > 0 && names.every((name) => /^\.(git)?(keep|ignore)$/.test(name))) {
      patterns.push({ pattern: `${folder}/*.log`, format: 'plain' });
    }
  }
  return patterns;
}

/** Looks into the last few subfolders, which are the newest where they are named by date. */
async function namesBelow(
  source: FileSource,
  folder: string,
  names: string[],
  depth: number,
): Promise<string[]> {
  const found: string[] = [];
  if (depth === 0) return found;
  for (const name of names.filter((entry) => !entry.includes('.')).slice(-SUBFOLDERS_SEEN)) {
    const inner = await namesIn(source, `${folder}/${name}`);
    found.push(
      ...inner.slice(-100),
      ...(await namesBelow(source, `${folder}/${name}`, inner, depth - 1)),
    );
  }
  return found;
}

function patternsFor(prefix: string, names: string[]): LogPatterns {
  return Object.entries(LOG_FORMATS)
    .filter(([extension]) => names.some((name) => name.endsWith(`.${extension}`)))
    .map(([extension, format]) => ({ pattern: `${prefix}*.${extension}`, format }));
}
