import { JeevesError, toErrorResult, type ErrorResult } from '../../core/base/errors.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Machines } from '../../machines/machines.ts';
import type { Services } from '../services.ts';
import { findLogFiles } from './files.ts';
import { nameOfCommand, runLogCommand } from './log-commands.ts';
import { logOfOutput, openLogFile, type Log } from './log.ts';
import { hasLogs, type LogFormat } from './settings.ts';

/** All that reading logs needs, so that a program with projects of its own can supply it. */
export interface LogContext {
  machines: Machines;
  /** Hides secrets. It runs before a line is cut or split, while they can still be recognised. */
  mask: (text: string) => string;
}

export function logContext(services: Pick<Services, 'machines' | 'workspace'>): LogContext {
  return { machines: services.machines, mask: (text) => services.workspace.masker.output(text) };
}

export interface LogRequest extends LogContext {
  project: Project;
  /** A glob, or the name of a log command, to read in place of the project's own logs. */
  pattern?: string;
  signal?: AbortSignal;
}

/** A log that is there, and could not be read. */
interface UnreadLog extends ErrorResult {
  file: string;
  format: LogFormat;
}

/** What came of going through a project's logs. */
export interface Visit<T> {
  results: T[];
  unread: UnreadLog[];
  /** What the reader should know: patterns with no file, and walks that met a limit. */
  notes: string[];
}

/** Opens the newest file of each pattern and the output of each command, one at a time. */
export async function visitNewestLogs<T>(
  request: LogRequest,
  commandLines: number,
  use: (log: Log) => Promise<T>,
): Promise<Visit<T>> {
  const { machines, mask, project, signal } = request;
  const { logPatterns = [], logCommands = [] } = chooseLogs(request);
  const visit: Visit<T> = { results: [], unread: [], notes: [] };
  const seen = new Set<string>();

  const read = async (file: string, format: LogFormat, open: () => Promise<Log>): Promise<void> => {
    let log: Log | undefined;
    try {
      log = await open();
      visit.results.push(await use(log));
    } catch (error) {
      if (!(error instanceof JeevesError)) throw error;
      // A failed command's message quotes what it printed.
      visit.unread.push({ file, format, error: error.code, message: mask(error.message) });
    } finally {
      await log?.close();
    }
  };

  for (const { pattern, format } of logPatterns) {
    const found = await findLogFiles(machines, project, pattern, signal);
    const [newest] = found.files;
    const [refusal] = found.refusals;
    if (found.note) visit.notes.push(found.note);

    if (newest) {
      if (refusal) visit.notes.push(`Left out: ${refusal.message}`);
      if (seen.has(newest.name)) continue;
      seen.add(newest.name);
      await read(newest.name, format, () => openLogFile(newest, format));
    } else if (refusal) {
      visit.unread.push({ file: pattern, format, ...toErrorResult(refusal) });
    } else {
      visit.notes.push(`No log files found matching ${pattern}.`);
    }
  }

  for (const command of logCommands) {
    const name = nameOfCommand(command);
    const format = command.format ?? 'plain';
    await read(name, format, async () => {
      const source = await machines.filesOf(project);
      return logOfOutput(name, format, await runLogCommand(source, command, commandLines, signal));
    });
  }

  // When no log could be read, the first failure is thrown. A binary file is only listed.
  const failure = visit.unread.find(({ error }) => error !== 'BINARY_FILE');
  if (failure && visit.results.length === 0) throw new JeevesError(failure.error, failure.message);
  return visit;
}

/** The logs that could not be read, and the patterns that found none. */
export function gapsOf({ unread, notes }: Visit<unknown>): string[] {
  return [...unread.map(({ message }) => message), ...notes];
}

function chooseLogs({
  project,
  pattern,
}: LogRequest): Pick<Project, 'logPatterns' | 'logCommands'> {
  const { logPatterns = [], logCommands = [] } = project;
  if (!pattern) {
    if (hasLogs(project)) return project;
    throw new JeevesError(
      'NO_LOG_PATTERNS',
      `${project.id} has no log patterns configured. /detect ${project.id} looks for its logs. ` +
        'Or tell Jeeves where they are, or add logPatterns or logCommands in config.json.',
      { offers: ['/detect'] },
    );
  }

  const command = logCommands.find((candidate) => nameOfCommand(candidate) === pattern);
  if (command) return { logCommands: [command] };

  const known = logPatterns.find((candidate) => candidate.pattern === pattern);
  const format = /\.(jsonl|ndjson)$/i.test(pattern) ? 'jsonl' : 'plain';
  return { logPatterns: [known ?? { pattern, format }] };
}
