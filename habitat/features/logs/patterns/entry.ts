import { stripVTControlCharacters } from 'node:util';
import { readPlain, type Entry } from './header.ts';
import { isFatalName, levelNamed, levelNumbered } from './levels.ts';
import { describeRequest, failedRequestIn, isFromGateway, type Request } from './requests.ts';
import { isFields, linesOf, traceIn, type Fields } from './trace-fields.ts';

export interface FullEntry extends Entry {
  /** The message as the logger wrote it, where `message` has been reworded or added to. */
  written?: string;
  /** The lines of a stack trace that it holds in a field, or with escaped line breaks. */
  trace?: string[];
  /** The status of the failed request, when that is all that it tells of. */
  status?: number;
}

const LEVEL_KEYS = [
  'level_name',
  'levelname',
  'level',
  'severity',
  'lvl',
  'log.level',
  'loglevel',
  'severity_text',
  'severityText',
  'Level',
  'LogLevel',
  'logLevel',
  'log_level',
  'error_severity',
  'PRIORITY',
  'L',
  '@l',
  '@level',
  's',
];
const MESSAGE_KEYS = [
  'msg',
  'message',
  'Message',
  '@mt',
  '@m',
  '@message',
  'RenderedMessage',
  'MessageTemplate',
  'MESSAGE',
  'M',
  'event',
  'log',
  'body',
];
/** Where some loggers keep the level or the message, one step down. */
const NESTS = ['log', 'record', 'fields'];
const CAUSE_KEYS = [
  'err',
  'error',
  'exception',
  'Exception',
  'error.message',
  'exception.message',
  '@x',
];
const STATUS_KEYS = [
  'status',
  'statusCode',
  'status_code',
  'StatusCode',
  'DownstreamStatus',
  'response_code',
];
const PATH_KEYS = ['path', 'uri', 'url', 'request_uri', 'RequestPath', 'request'];
const METHOD_KEYS = ['method', 'request_method', 'RequestMethod'];
const REQUEST_NESTS = ['req', 'request', 'res', 'response', 'http', 'httpRequest'];

/** The rest of a longer message tells nothing more about its kind. */
const LONGEST_MESSAGE = 1000;
const LONGEST_PATH = 200;

/** The level and the message of one line, be it plain, logfmt or JSON. `body` lacks its envelope. */
export function readEntry(body: string, line = body): FullEntry {
  const fields = jsonIn(body) ?? logfmtIn(body);
  const entry = fields ? readFields(fields, body) : readPrefixed(body);

  const priority = line.startsWith('<') && /^<(\d{1,3})>/.exec(line);
  if (priority) {
    const severity = Number(priority[1]) % 8;
    Object.assign(entry, { level: levelNumbered(severity), isFatal: isFatalName(`${severity}`) });
  }
  if (entry.level === 'error') entry.trace ??= inlineTrace(body);
  return entry;
}

/** A trace on one line has its line breaks escaped, by a logger or by syslog. */
function inlineTrace(body: string): string[] | undefined {
  if (!/\n|\\n(?:\s|\\t|#\d)|#012/.test(body)) return undefined;
  const text = body
    .replace(/\\n|#012/g, '\n')
    .replace(/\\t|#011/g, '\t')
    .replaceAll('\\"', '"');
  // The quote that closes the field would spoil its last frame.
  return linesOf(text).map((line) => line.replace(/(?<=[)\d])"[,} ].*|(?<=[)\d])"$/, ''));
}

/** What nginx adds to each error. It differs with the visitor, and not with the trouble. */
const NGINX_CONTEXT = /, client: \S+, server: .*/;

function readLine(text: string): FullEntry {
  const lineEnd = text.indexOf('\n');
  const entry: FullEntry = readPlain(lineEnd < 0 ? text : text.slice(0, lineEnd));
  if (entry.level !== 'error' && !entry.isImplied) return entry;

  const written = entry.message;
  const request = failedRequestIn(text);
  if (request?.isBare) {
    return { level: 'error', message: describeRequest(request), written, status: request.status };
  }
  if (request) entry.level = 'error';
  if (entry.level !== 'error' || !NGINX_CONTEXT.test(written)) return entry;

  const message = written.replace(NGINX_CONTEXT, '').replace(/^\d+#\d+: \*\d+ |^\*?\d+ /, '');
  const isOfGateway = message.includes(' upstream') && !message.includes('sent in stderr');
  return { ...entry, message, written, status: isOfGateway ? 502 : undefined };
}

/** A few columns, and then JSON or logfmt. */
const PREFIX = /^(?:\S+ +){1,5}?(?=\{"|\[?(?:time|ts|level|lvl)=)/;

/** A process manager may put a time or a name before each structured line. */
function readPrefixed(body: string): FullEntry {
  const start = body.slice(0, LONGEST_MESSAGE);
  const [prefix] = (/\{"|msg=/.test(start) && PREFIX.exec(start)) || [];
  if (prefix && readPlain(prefix).level === 'none') {
    const rest = body.slice(prefix.length);
    const fields = jsonIn(rest) ?? logfmtIn(rest);
    if (fields && firstOf(fields, LEVEL_KEYS, levelNameIn)) return readFields(fields, rest);
  }
  return readLine(start);
}

function jsonIn(text: string): Fields | undefined {
  if (!text.startsWith('{')) return undefined;
  try {
    return JSON.parse(text) as Fields;
  } catch {
    // A line that was cut short is not JSON, but its level and message can still be read.
    const [, level] = /"(?:level|levelname|severity)": ?"?(\w+)/.exec(text) ?? [];
    const [, msg] = /"(?:msg|message)": ?"([^"]{1,1000})/.exec(text) ?? [];
    return level ? { level, msg } : undefined;
  }
}

const LOGFMT =
  /^[\d:.,/TZ+ -]*(?:[\w.@-]+=(?:"(?:[^"\\]|\\.)*"|[^\s"]*) +){0,12}(?:level|lvl|severity|at)="?\w/i;
const PAIR =
  /(?<![^ ])(level|lvl|severity|at|msg|message|event|err|error|status|method|path)=("(?:[^"\\]|\\.)*"|\S*)|"(?:[^"\\]|\\.)*"/gi;

function logfmtIn(text: string): Fields | undefined {
  const start = text.slice(0, LONGEST_MESSAGE);
  if (!start.includes('=') || !LOGFMT.test(start)) return undefined;

  const fields: Fields = {};
  PAIR.lastIndex = 0;
  for (let pair = PAIR.exec(start); pair; pair = PAIR.exec(start)) {
    const [key, value = ''] = [pair[1]?.toLowerCase(), pair[2]];
    if (key) fields[key === 'at' ? 'lvl' : key] ??= value[0] === '"' ? value.slice(1, -1) : value;
  }
  return fields;
}

function readFields(fields: Fields, line: string): FullEntry {
  const text = nestedOf(fields, MESSAGE_KEYS, textIn);
  const cause = firstOf(fields, CAUSE_KEYS, describeCause);
  const name = nestedOf(fields, LEVEL_KEYS, levelNameIn);
  const said = text && cause ? withCause(firstLineOf(text), cause) : (text ?? cause);
  const message = firstLineOf(said ?? line);

  const level = name === undefined ? undefined : levelNamed(name);
  if (level && level !== 'error') return { level, message };

  const trace = traceIn(fields);
  const entry: FullEntry = { level: 'error', message, isFatal: isFatalName(name ?? '') };
  if (trace.length > 0) return { ...entry, trace, written: text && firstLineOf(text) };

  const request = cause ? undefined : requestIn(fields);
  if (request && request.status >= (level ? 400 : 500)) {
    const { method = 'GET', path, status } = request;
    const route = path && !isFromGateway(request) ? `${method} ${path}` : 'HTTP';
    const reworded = text ? `${message} (${route} ${status})` : describeRequest(request);
    return {
      ...entry,
      message: reworded,
      written: message,
      status: status >= 500 ? status : undefined,
    };
  }

  const hasFailed = /^(?:error|failed|failure|fatal)$/i.test(
    textIn(fields.status ?? fields.type) ?? '',
  );
  if (level || cause || hasFailed) return entry;
  // A collector's JSON may wrap a plain line.
  return text ? readLine(message) : { level: 'none', message };
}

function firstLineOf(text: string): string {
  return text
    .slice(0, LONGEST_MESSAGE)
    .trim()
    .replace(/\s?\n.*/s, '');
}

function textIn(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

function requestIn(fields: Fields): Request | undefined {
  const statusIn = (value: unknown): number | false =>
    (typeof value === 'number' || typeof value === 'string') &&
    /^[1-5]\d\d$/.test(`${value}`) &&
    Number(value);
  const status = nestedOf(fields, STATUS_KEYS, statusIn, REQUEST_NESTS);
  if (!status || status < 400) return undefined;

  const target = nestedOf(fields, PATH_KEYS, textIn, REQUEST_NESTS)?.slice(0, LONGEST_PATH) ?? '';
  const [, verb, path] = /^(?:([A-Z]+) )?(?:https?:\/\/[^/]+)?(\/[^\s?]*)/.exec(target) ?? [];
  const method = verb ?? nestedOf(fields, METHOD_KEYS, textIn, REQUEST_NESTS)?.slice(0, 7);
  return { method, path, status };
}

/** A message and the error behind it, without saying either twice. */
export function withCause(message: string, cause: string): string {
  if (message.includes(cause)) return message;
  return cause.endsWith(message) ? cause : `${message.replace(/:$/, '')}: ${cause}`;
}

type Reader<T> = (value: unknown) => T | false | '' | undefined;

function nestedOf<T>(
  fields: Fields,
  keys: string[],
  read: Reader<T>,
  nests = NESTS,
): T | undefined {
  const inNest: Reader<T> = (nest) => isFields(nest) && firstOf(nest, keys, read);
  return firstOf(fields, keys, read) ?? firstOf(fields, nests, inNest);
}

function firstOf<T>(fields: Fields, keys: string[], read: Reader<T>): T | undefined {
  for (const key of keys) {
    const found = fields[key] !== undefined && read(fields[key]);
    if (found) return found;
  }
  return undefined;
}

/** The name or number of a level, if it is a known one. */
function levelNameIn(value: unknown): string | undefined {
  if (typeof value === 'number') return `${Math.trunc(Math.abs(value))}`;
  const name = isFields(value) ? value.name : value;
  if (typeof name !== 'string' || name.length > LONGEST_PATH) return undefined;
  if (levelNamed(name)) return name;
  // Go writes `ERROR+4`, and a logger's colours can end up inside the JSON.
  const bare = stripVTControlCharacters(name).replace(/[+-]\d+$/, '');
  return levelNamed(bare) && bare;
}

function describeCause(value: unknown): string | undefined {
  if (typeof value === 'string')
    return /^(?:null|nil|<nil>|none)$/i.test(value) ? '' : firstLineOf(value);
  if (!isFields(value)) return undefined;

  const { type, name, message } = value;
  return firstLineOf([type ?? name, message].filter((part) => typeof part === 'string').join(': '));
}
