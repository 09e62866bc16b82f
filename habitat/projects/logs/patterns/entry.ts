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
  '@l',
  '@level',
  's',
];
const MESSAGE_KEYS = ['msg', 'message', 'Message', '@mt', '@m', '@message', 'event', 'log', 'body'];
const CAUSE_KEYS = ['err', 'error', 'exception'];

/** The rest of a longer message tells nothing more about its kind. */
const LONGEST_MESSAGE = 1000;
const LONGEST_JSON = 256 * 1024;

type Fields = Record<string, unknown>;

/** The level and the message of one line, be it plain, logfmt or JSON. `body` lacks its envelope. */
export function readEntry(body: string, line = body): Entry {
  const fields = jsonIn(body) ?? logfmtIn(body);
  const entry = fields ? readFields(fields, body) : readPlain(body.slice(0, LONGEST_MESSAGE));

  const priority = line.startsWith('<') && /^<(\d{1,3})>/.exec(line);
  return priority ? { ...entry, level: levelNumbered(Number(priority[1]) % 8) } : entry;
}

function jsonIn(text: string): Fields | undefined {
  if (!text.startsWith('{') || text.length > LONGEST_JSON) return undefined;
  try {
    return JSON.parse(text) as Fields;
  } catch {
    // A line that was cut short still says how grave it is.
    const [, level] = /"level": ?"?(\w+)/.exec(text) ?? [];
    return level ? { level } : undefined;
  }
}

const LOGFMT =
  /^[\d:.,/TZ+ -]*(?:[\w.@-]+=(?:"(?:[^"\\]|\\.)*"|[^\s"]*) +){0,12}(?:level|lvl|severity|at)="?\w/;
const PAIR =
  /(?<![^ ])(level|lvl|severity|at|msg|message|event|err|error)=("(?:[^"\\]|\\.)*"|\S*)|"(?:[^"\\]|\\.)*"/g;

function logfmtIn(text: string): Fields | undefined {
  const start = text.slice(0, LONGEST_MESSAGE);
  if (!start.includes('=') || !LOGFMT.test(start)) return undefined;

  const fields: Fields = {};
  PAIR.lastIndex = 0;
  for (let pair = PAIR.exec(start); pair; pair = PAIR.exec(start)) {
    const [, key, value = ''] = pair;
    if (key) fields[key === 'at' ? 'lvl' : key] ??= value[0] === '"' ? value.slice(1, -1) : value;
  }
  return fields;
}

function readFields(fields: Fields, line: string): Entry {
  const text = firstOf(fields, MESSAGE_KEYS, (value) => typeof value === 'string' && value);
  const cause = firstOf(fields, CAUSE_KEYS, describeCause);
  const level = firstOf(fields, LEVEL_KEYS, levelIn) ?? levelIn((fields.log as Fields)?.level);

  const said = text && cause && !text.includes(cause) ? `${text}: ${cause}` : (text ?? cause);
  const message = (said ?? line).slice(0, LONGEST_MESSAGE).trim().replace(/\n.*/s, '');
  if (level) return { level, message };

  const hasFailed = /^(?:error|failed|failure|fatal)$/i.test(String(fields.status));
  if (cause || hasFailed) return { level: 'error', message };
  // Docker's own files wrap a plain line in JSON.
  return text ? readPlain(message) : { level: 'none', message };
}

function firstOf<T>(
  fields: Fields,
  keys: string[],
  read: (value: unknown) => T | false | '' | undefined,
): T | undefined {
  for (const key of keys) {
    const found = fields[key] !== undefined && read(fields[key]);
    if (found) return found;
  }
  return undefined;
}

function levelIn(value: unknown): Level | undefined {
  if (typeof value === 'number') return levelNumbered(value);
  return typeof value === 'string' ? levelNamed(value) : undefined;
}

function describeCause(value: unknown): string | undefined {
  if (typeof value === 'string') return /^(?:null|nil|<nil>|none)$/i.test(value) ? '' : value;
  if (typeof value !== 'object' || value === null) return undefined;

  const { type, name, message } = value as Fields;
  return [type ?? name, message].filter((part) => typeof part === 'string').join(': ');
}
