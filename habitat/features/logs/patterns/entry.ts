import { stripVTControlCharacters } from 'node:util';
import { readPlain, type Entry } from './header.ts';
import { levelNamed, levelNumbered, type Level } from './levels.ts';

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
const CAUSE_KEYS = ['err', 'error', 'exception'];

/** The rest of a longer message tells nothing more about its kind. */
const LONGEST_MESSAGE = 1000;
const LONGEST_JSON = 256 * 1024;

type Fields = Record<string, unknown>;

/** The level and the message of one line, be it plain, logfmt or JSON. `body` lacks its envelope. */
export function readEntry(body: string, line = body): Entry {
  const fields = jsonIn(body) ?? logfmtIn(body);
  const entry = fields ? readFields(fields, body) : readPrefixed(body);

  const priority = line.startsWith('<') && /^<(\d{1,3})>/.exec(line);
  return priority ? { ...entry, level: levelNumbered(Number(priority[1]) % 8) } : entry;
}

/** A few columns, and then JSON or logfmt. */
const PREFIX = /^(?:\S+ +){1,5}?(?=\{"|\[?(?:time|ts|level|lvl)=)/;

/** A process manager may put a time or a name before each structured line. */
function readPrefixed(body: string): Entry {
  const start = body.slice(0, LONGEST_MESSAGE);
  const [prefix] = (/\{"|msg=/.test(start) && PREFIX.exec(start)) || [];
  if (prefix && readPlain(prefix).level === 'none') {
    const rest = body.slice(prefix.length);
    const fields = jsonIn(rest) ?? logfmtIn(rest);
    if (fields && firstOf(fields, LEVEL_KEYS, levelIn)) return readFields(fields, rest);
  }
  return readPlain(start);
}

function jsonIn(text: string): Fields | undefined {
  if (!text.startsWith('{') || text.length > LONGEST_JSON) return undefined;
  try {
    return JSON.parse(text) as Fields;
  } catch {
    // A line that was cut short is not JSON, but its level can still be read.
    const [, level] = /"level": ?"?(\w+)/.exec(text) ?? [];
    return level ? { level } : undefined;
  }
}

const LOGFMT =
  /^[\d:.,/TZ+ -]*(?:[\w.@-]+=(?:"(?:[^"\\]|\\.)*"|[^\s"]*) +){0,12}(?:level|lvl|severity|at)="?\w/i;
const PAIR =
  /(?<![^ ])(level|lvl|severity|at|msg|message|event|err|error)=("(?:[^"\\]|\\.)*"|\S*)|"(?:[^"\\]|\\.)*"/gi;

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

function readFields(fields: Fields, line: string): Entry {
  const text = nestedOf(fields, MESSAGE_KEYS, (value) => typeof value === 'string' && value);
  const cause = firstOf(fields, CAUSE_KEYS, describeCause);
  const level = nestedOf(fields, LEVEL_KEYS, levelIn);

  const said = text && cause ? withCause(text, cause) : (text ?? cause);
  const message = (said ?? line).slice(0, LONGEST_MESSAGE).trim().replace(/\n.*/s, '');
  if (level) return { level, message };

  const hasFailed = /^(?:error|failed|failure|fatal)$/i.test(String(fields.status ?? fields.type));
  if (cause || hasFailed) return { level: 'error', message };
  // Docker's own files wrap a plain line in JSON.
  return text ? readPlain(message) : { level: 'none', message };
}

/** A message and the error behind it, without saying either twice. */
export function withCause(message: string, cause: string): string {
  if (message.includes(cause)) return message;
  return cause.endsWith(message) ? cause : `${message.replace(/:$/, '')}: ${cause}`;
}

type Reader<T> = (value: unknown) => T | false | '' | undefined;

function nestedOf<T>(fields: Fields, keys: string[], read: Reader<T>): T | undefined {
  const inNest: Reader<T> = (nest) => isFields(nest) && firstOf(nest, keys, read);
  return firstOf(fields, keys, read) ?? firstOf(fields, NESTS, inNest);
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

function firstOf<T>(fields: Fields, keys: string[], read: Reader<T>): T | undefined {
  for (const key of keys) {
    const found = fields[key] !== undefined && read(fields[key]);
    if (found) return found;
  }
  return undefined;
}

function levelIn(value: unknown): Level | undefined {
  if (typeof value === 'number') return levelNumbered(value);
  const name = isFields(value) ? value.name : value;
  if (typeof name !== 'string') return undefined;
  // Go writes `ERROR+4`, and a logger's colours can end up inside the JSON.
  return levelNamed(name) ?? levelNamed(stripVTControlCharacters(name).replace(/[+-]\d+$/, ''));
}

function describeCause(value: unknown): string | undefined {
  if (typeof value === 'string') return /^(?:null|nil|<nil>|none)$/i.test(value) ? '' : value;
  if (!isFields(value)) return undefined;

  const { type, name, message } = value;
  return [type ?? name, message].filter((part) => typeof part === 'string').join(': ');
}
