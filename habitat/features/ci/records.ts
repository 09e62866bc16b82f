// The format of verification.jsonl: one JSON object to a line, appended by a CI job or a script.
import { parse, type ParseError } from 'jsonc-parser';
import { clip } from '../../core/base/text.ts';
import { outcomeOf, type Outcome } from './statuses.ts';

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
  /** As far as they could be made out. */
  commit?: string;
  checkName?: string;
}

export interface ParsedFile {
  /** A line need not say when it was written. */
  records: (Omit<CheckRecord, 'at'> & { at?: number })[];
  badLines: BadLine[];
}

const COMMIT = /^[0-9a-f]{4,64}$/;
const LONGEST_LINE = 64 * 1024;
const LONGEST_NAME = 200;
const LONGEST_ACTION = 1000;

/** `jq` without `-c` spreads an object over several lines, and closes it where it opened it. */
const SPREAD_OBJECT = /^([ \t]{0,8})\{[ \t]*\n(?:\1[ \t].*\n){1,50}\1\},?[ \t]*$/gm;

/** Reads every line that it can. */
export function parseVerification(text: string): ParsedFile {
  const parsed: ParsedFile = { records: [], badLines: [] };

  for (const [index, content] of foldSpreadObjects(text).split('\n').entries()) {
    // Files that were joined with `cat` have a BOM in the middle, which `trim` removes too.
    const trimmed = content.trim().replace(/,$/, '');
    if (/^(?:$|#|\/\/|[[\]]$)/.test(trimmed)) continue;

    const line = index + 1;
    for (const fields of objectsIn(trimmed)) {
      const record = typeof fields === 'string' ? fields : toRecord(fields);
      if (typeof record !== 'string') parsed.records.push({ ...record, line });
      else parsed.badLines.push({ line, problem: record, ...subjectOf(fields) });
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

function textOf(fields: Fields, key: string): string | undefined {
  const value = fields.get(key);
  const isScalar = typeof value === 'string' || typeof value === 'number';
  return (isScalar && String(value).trim()) || undefined;
}

/** What a bad record is about. Text that is no JSON could be about anything. */
function subjectOf(fields: Fields | string): Pick<BadLine, 'commit' | 'checkName'> {
  if (typeof fields === 'string') return {};
  const commit = textOf(fields, 'commit')?.toLowerCase() ?? '';
  return COMMIT.test(commit) ? { commit, checkName: textOf(fields, 'checkname') } : {};
}

function toRecord(fields: Fields): ParsedFile['records'][number] | string {
  const field = (key: string): string | undefined => textOf(fields, key);

  const commit = field('commit')?.toLowerCase();
  const checkName = field('checkname');
  // GitHub and Azure say "completed", and give the result beside it.
  const progress = field('status')?.toLowerCase();
  const isFinished = !progress || /^(completed?|finished|done)$/.test(progress);
  const result = isFinished ? (field('conclusion') ?? field('result')) : undefined;
  const status = result?.toLowerCase() ?? progress;
  if (!commit) return 'it has no "commit"';
  if (!checkName) return 'it has no "check_name"';
  if (!status) return 'it has no "status"';
  if (!COMMIT.test(commit)) return `"${clip(commit, 40)}" is not a commit id`;

  const outcome = outcomeOf(status);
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
