// Finds the stack trace in a structured entry, under whatever name and in whatever form the logger
// keeps it, and writes it out as the text that the language would have printed.
import { frameIn } from './frames.ts';

export type Fields = Record<string, unknown>;

const TYPE_KEYS = [
  'type',
  'class',
  'exc_type',
  'exceptionType',
  'ClassName',
  'className',
  'name',
  'kind',
];
const MESSAGE_KEYS = ['message', 'Message', 'exc_value', 'value', 'msg'];
const CAUSE_KEYS = ['cause', 'previous', 'causedBy', 'InnerException', 'throwable'];
const DEEPEST = 6;
const MOST_LINES = 1000;
const MOST_FIELDS = 100;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

/** Empty when the entry has no trace. */
export function traceIn(fields: Fields, depth = 0): string[] {
  const entries = Object.entries(fields).slice(0, MOST_FIELDS);
  const stacks = entries.map(([key, value]) => stackIn(key, value)).filter((one) => one.length > 0);
  // The stack that an error brought says more than the one that the logger took.
  const stack =
    stacks.find((lines) => !frameIn(lines[0] ?? '') && !frameIn(lines[1] ?? '')) ?? stacks[0];
  const nested = (value: unknown): string[] =>
    depth < DEEPEST && isFields(value) ? traceIn(value, depth + 1) : [];

  if (!stack && placeOf(fields).length === 0) {
    const traces = entries.map(([, value]) => nested(value)).filter((one) => one.length > 0);
    // A list of exceptions is a chain of causes.
    return Array.isArray(fields)
      ? traces.flatMap((one, at) => (at ? asCause(one) : one))
      : (traces[0] ?? []);
  }

  const cause = CAUSE_KEYS.map((key) => causeIn(fields[key], nested)).find((one) => one.length > 0);
  const head = headOf(fields, depth);
  const isNamed =
    !head ||
    stack?.some((line) => line.includes(head.slice(0, head.indexOf(': '))) && !frameIn(line));
  return [
    ...(isNamed ? [] : [head]),
    ...placeOf(fields),
    ...(stack ?? []),
    ...asCause(cause ?? []),
  ];
}

function causeIn(value: unknown, nested: (value: unknown) => string[]): string[] {
  const trace = nested(value);
  const head = trace.length === 0 && isFields(value) ? headOf(value, 1) : undefined;
  return head ? [head] : trace;
}

function asCause([head, ...frames]: string[]): string[] {
  return head === undefined ? [] : [`Caused by: ${head}`, ...frames];
}

/** At the top of an entry, `name` and `type` are the logger's, so only keys such as `error.type` count. */
function headOf(fields: Fields, depth: number): string | undefined {
  const textOf = (keys: string[]): string | undefined => {
    const names = depth > 0 ? keys : keys.flatMap((key) => [`error.${key}`, `exception.${key}`]);
    return names.map((name) => fields[name]).find((value) => typeof value === 'string');
  };
  const type = textOf(TYPE_KEYS);
  return type && `${type}: ${textOf(MESSAGE_KEYS)?.split('\n', 1)[0] ?? ''}`;
}

/** PHP keeps the place that threw apart from the trace. */
function placeOf({ file }: Fields): string[] {
  return typeof file === 'string' && isPhpPlace(file) ? [`    at ${file}`] : [];
}

function isPhpPlace(text: string): boolean {
  return /^\S+\.php:\d+$/.test(text);
}

function stackIn(key: string, value: unknown): string[] {
  if (typeof value === 'string') {
    if (!value.includes('\n')) return [];
    const lines = linesOf(value);
    return lines.some((line) => frameIn(line)) ? lines : [];
  }
  if (!Array.isArray(value) || !/stack|trace|frames|step/i.test(key)) return [];

  const lines = value.slice(0, MOST_LINES).flatMap(frameLines);
  // Python's loggers list the innermost frame last.
  const isReversed = isFields(value[0]) && 'lineno' in value[0];
  return lines.some((line) => frameIn(line)) ? (isReversed ? lines.reverse() : lines) : [];
}

/** A long trace keeps both ends, since Python puts what matters last. */
export function linesOf(text: string): string[] {
  const lines = text.trimEnd().split(/\r?\n/);
  lines.splice(MOST_LINES / 2, lines.length - MOST_LINES);
  return lines;
}

function frameLines(frame: unknown): string[] {
  if (typeof frame === 'string') return isPhpPlace(frame) ? [`    at ${frame}`] : linesOf(frame);
  if (!isFields(frame)) return [];

  const part = (...keys: string[]): string => {
    const value = keys.map((key) => frame[key]).find(Boolean);
    return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  };
  const file = part('fullFilePath', 'file', 'filename', 'fileName', 'source', 'path');
  const place = `${file.replace(/:\d+:\d+$/, '')}:${part('line', 'lineno', 'lineNumber', 'fileLine') || 0}`;
  const name = [
    part('class', 'className'),
    part('function', 'func', 'method', 'methodName', 'name'),
  ];
  return file ? [`    at ${name.filter(Boolean).join('.') || '<anonymous>'} (${place})`] : [];
}
