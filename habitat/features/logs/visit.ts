// Goes through a project's logs for a tail or a digest, and keeps account of what was not read.
import { JeevesError, toErrorResult, type ErrorResult } from '../../core/base/errors.ts';
import type { Period } from '../../core/base/period.ts';
import { plural } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Machines } from '../../machines/machines.ts';
import type { Services } from '../services.ts';
import { chooseNewest, chooseRecent } from './choice.ts';
import { findLogFiles, missingFolderOf } from './files.ts';
import { nameOfCommand, runLogCommand } from './log-commands.ts';
import { logOfOutput, openLogFile, type Log } from './log.ts';
import { narrow } from './narrowing.ts';
import { isPacked } from './series.ts';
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
  /** The name of the one log to read, among those that would be read otherwise. */
  only?: string;
  period?: Period;
  now: number;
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
  /** The names of the files that were not opened, newest first. */
  leftOut: string[];
  /** What the reader should know: patterns with no file, and walks that met a limit. */
  notes: string[];
}

interface VisitOptions {
  /** Whether the newest file of each pattern is enough. */
  newestOnly?: boolean;
  commandLines: number;
}

/** A log that is going to be read. */
interface Planned {
  name: string;
  format: LogFormat;
  /** A guess, when it is compressed or a command's. */
  size: number;
  open(): Promise<Log>;
}

const USUAL_COMPRESSION = 10;
const USUAL_LINE_BYTES = 100;
const NAMES_SHOWN = 5;

/** Opens the logs one at a time, newest first. `use` is also told how large all of them are. */
export async function visitLogs<T>(
  request: LogRequest,
  options: VisitOptions,
  use: (log: Log, sizes: number[]) => Promise<T | undefined>,
): Promise<Visit<T>> {
  const { mask, period, now } = request;
  const visit: Visit<T> = { results: [], unread: [], leftOut: [], notes: [] };
  const planned = await plan(request, options, visit);
  const sizes = planned.map(({ size }) => size);
  const undated: string[] = [];

  for (const one of planned) {
    let log: Log | undefined;
    try {
      log = await one.open();
      if (period) log = await narrow(log, period, now);
      if (log.isUndated) undated.push(log.name);
      const result = await use(log, sizes);
      if (result) visit.results.push(result);
    } catch (error) {
      if (!(error instanceof JeevesError)) throw error;
      // A failed command's message quotes what it printed.
      const message = mask(error.message);
      visit.unread.push({ file: one.name, format: one.format, error: error.code, message });
    } finally {
      await log?.close();
    }
  }
  if (undated.length > 0) {
    visit.notes.push(
      `I found no times in ${listOf(undated)}, so lines from outside the period may be among these.`,
    );
  }

  // When no log could be read, the first failure is thrown. A binary file is only listed.
  const failure = visit.unread.find(({ error }) => error !== 'BINARY_FILE');
  if (failure && visit.results.length === 0) throw new JeevesError(failure.error, failure.message);
  return visit;
}

async function plan(
  request: LogRequest,
  options: VisitOptions,
  visit: Visit<unknown>,
): Promise<Planned[]> {
  const { machines, project, period, only, signal } = request;
  const { logPatterns = [], logCommands = [] } = chooseLogs(request);
  const newestOnly = options.newestOnly && !only;
  const planned = new Map<string, Planned>();
  const leftOut = new Set<string>();

  for (const { pattern, format } of logPatterns) {
    const found = await findLogFiles(machines, project, pattern, {
      withRotated: !newestOnly,
      signal,
    });
    const [refusal] = found.refusals;
    if (found.note) visit.notes.push(found.note);

    if (found.files.length > 0) {
      const refusals = [...new Set(found.refusals.map(({ message }) => message))];
      visit.notes.push(...refusals.slice(0, NAMES_SHOWN).map((message) => `Left out: ${message}`));
    } else if (refusal) {
      visit.unread.push({ file: pattern, format, ...toErrorResult(refusal) });
    } else {
      visit.notes.push(
        (await missingFolderOf(machines, project)) ?? `No log files found matching ${pattern}.`,
      );
    }

    const files = found.files.filter(({ name }) => name === (only ?? name));
    const choice = newestOnly ? chooseNewest(files) : chooseRecent(files, period);
    for (const { name } of choice.leftOut) leftOut.add(name);
    for (const file of choice.chosen.filter(({ name }) => !planned.has(name))) {
      const size = file.size * (isPacked(file.name) ? USUAL_COMPRESSION : 1);
      planned.set(file.name, {
        name: file.name,
        format,
        size,
        open: () => openLogFile(file, format, signal),
      });
    }
  }

  const commands = logCommands.map((command): Planned => {
    const [name, format] = [nameOfCommand(command), command.format ?? 'plain'];
    const open = async (): Promise<Log> => {
      const source = await machines.filesOf(project);
      return logOfOutput(
        name,
        format,
        await runLogCommand(source, command, options.commandLines, signal),
      );
    };
    return { name, format, size: options.commandLines * USUAL_LINE_BYTES, open };
  });

  const all = [...planned.values(), ...commands.filter(({ name }) => name === (only ?? name))];
  if (only && all.length === 0) {
    throw new JeevesError(
      'FILE_NOT_FOUND',
      `${only} is not among the logs of ${project.id}. /logs ${project.id} names them.`,
    );
  }
  visit.leftOut = [...leftOut].filter((name) => !planned.has(name));
  visit.notes = [...new Set(visit.notes)];
  return all;
}

/** The first few names, and how many more there are. */
export function listOf(names: string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).join(', ');
  return names.length > NAMES_SHOWN
    ? `${shown} and ${plural(names.length - NAMES_SHOWN, 'other file')}`
    : shown;
}

/** The logs that could not be read, and all else that is to be said of what was not. */
export function gapsOf({ unread, leftOut, notes }: Visit<unknown>): string[] {
  const others = leftOut.length > 0 ? [`Not read: ${listOf(leftOut)}.`] : [];
  return [...unread.map(({ message }) => message), ...notes, ...others];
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
