// The format of verification.jsonl: one JSON object to a line, appended by a CI job or a script.
import { parse, type ParseError } from 'jsonc-parser';
import { clip } from '../../base/text.ts';

export type Outcome = 'failed' | 'passed' | 'warning' | 'pending';

/** What one check said about one commit. */
export interface CheckRecord {
  source: 'file' | 'github';
  /** Its line in the file. */
  line?: number;
  taskId?: string;
  branch?: string;
  /** In lower case, short or full. */
  commit: string;
  checkName: string;
  /** The word that the check used, in lower case. */
  status: string;
  outcome: Outcome;
  nextAction?: string;
  url?: string;
  at: number;
}

interface BadLine {
  line: number;
  problem: string;
}

export interface ParsedFile {
  /** A line need not say when it was written. */
  records: (Omit<CheckRecord, 'at'> & { at?: number })[];
  badLines: BadLine[];
}

const OUTCOMES = new Map<string, Outcome>([
  ['failure', 'failed'],
  ['failed', 'failed'],
  ['error', 'failed'],
  ['success', 'passed'],
  ['passed', 'passed'],
  ['warning', 'warning'],
  ['neutral', 'warning'],
  ['cancelled', 'warning'],
  ['skipped', 'warning'],
  ['pending', 'pending'],
  ['queued', 'pending'],
  ['running', 'pending'],
  ['in_progress', 'pending'],
]);

const COMMIT = /^[0-9a-f]{4,64}$/;
const LONGEST_LINE = 64 * 1024;
const LONGEST_NAME = 200;
const LONGEST_ACTION = 1000;

/** `jq` without `-c` spreads an object over several lines, and closes it where it opened it. */
const SPREAD_OBJECT = /^([ \t]{0,8})\{[ \t]*\n(?:\1[ \t].*\n){1,50}\1\},?[ \t]*$/gm;

/** Reads every line that it can.  */
export function parseVerification(text: string): ParsedFile {
  const parsed: ParsedFile = { records: [], badLines: [] };

  for (const [index, content] of foldSpreadObjects(text).split('\n').entries()) {
    // Files that were joined with `cat` have a BOM in the middle, which `trim` removes too.
    const trimmed = content.trim().replace(/,$/, '');
    if (/^(?:$|#|\/\/|[[\]]$)/.test(trimmed)) continue;

    const line = index + 1;
    for (const fields of objectsIn(trimmed)) {
      const record = typeof fields === 'string' ? fields : toRecord(fields);
      if (typeof record === 'string') parsed.badLines.push({ line, problem: record });
      else parsed.records.push({ ...record, line });
    }
  }
  return parsed;
}

/** Puts each such object on its first line, and keeps the numbers of the lines after it. */
function foldSpreadObjects(text: string): string {
  return text.replace(SPREAD_OBJECT, (object) => {
    const lines = object.split('\n');
    return lines.join(' ') + '\n'.repeat(lines.length - 1);
  });
}

type Fields = Map<string, unknown>;

/** The fields of each object on a line, or what is wrong with it. */
function objectsIn(line: string): (Fields | string)[] {
  if (line.length > LONGEST_LINE) return ['it is longer than 64 KB'];

  // A writer that forgets its line end leaves two objects side by side.
  const value = parseJson(line) ?? parseJson(`[${line.replace(/\}\s*\{/g, '},{')}]`);
  if (value === undefined) return ['it is not valid JSON'];

  return [value].flat().map((item: unknown) => {
    if (typeof item !== 'object' || item === null) return 'it is not a JSON object';
    // `check_name`, `checkName` and `Check Name` are the same key.
    const entries = Object.entries(item);
    return new Map(entries.map(([key, inner]) => [key.toLowerCase().replace(/[-_ ]/g, ''), inner]));
  });
}

function parseJson(text: string): unknown {
  const errors: ParseError[] = [];
  try {
    const value: unknown = parse(text, errors, { allowTrailingComma: true });
    return errors.length === 0 ? value : undefined;
  } catch {
    // Nesting deep enough to exhaust the stack.
    return undefined;
  }
}

function toRecord(fields: Fields): ParsedFile['records'][number] | string {
  const field = (key: string): string | undefined => {
    const value = fields.get(key);
    const isScalar = typeof value === 'string' || typeof value === 'number';
    return (isScalar && String(value).trim()) || undefined;
  };

  const commit = field('commit')?.toLowerCase();
  const checkName = field('checkname');
  const status = field('status')?.toLowerCase();
  if (!commit) return 'it has no "commit"';
  if (!checkName) return 'it has no "check_name"';
  if (!status) return 'it has no "status"';
  if (!COMMIT.test(commit)) return `"${clip(commit, 40)}" is not a commit id`;

  const outcome = OUTCOMES.get(status);
  if (!outcome) {
    return `"${clip(status, 40)}" is not a status (use success, failure, warning or pending)`;
  }

  const taskId = field('taskid')?.replace(/^#?0*(?=\d+$)/, '');
  const branch = field('branch')?.replace(/^(refs\/heads|(refs\/remotes\/)?origin)\//, '');
  const nextAction = field('nextaction');
  return {
    source: 'file',
    taskId: taskId && clip(taskId, LONGEST_NAME),
    branch: branch && clip(branch, LONGEST_NAME),
    commit,
    checkName: clip(checkName, LONGEST_NAME),
    status,
    outcome,
    nextAction: nextAction && clip(nextAction, LONGEST_ACTION),
    at: parseTime(field('timestamp')),
  };
}

/** An ISO time, or seconds or milliseconds since the epoch. */
function parseTime(text = ''): number | undefined {
  if (/^\d{10}(\.\d+)?$/.test(text)) return Math.round(Number(text) * 1000);
  if (/^\d{13}$/.test(text)) return Number(text);
  return (/^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text)) || undefined;
}
