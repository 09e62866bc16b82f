// The parts of a header other than its level: times, hosts, threads, request ids and loggers.
import { EXCEPTION } from './levels.ts';
import { isSmallWord, tellsEvent } from './words.ts';

const LEADING_TIME =
  /^(?:(?:[A-Z][a-z]{2},? +){0,2}[\d[(-][\d:.,/TZ+\])-]*(?:[ |;\t]+|$)(?:[AP]M |UTC )?)+/;
const FIELD = String.raw`[^\s|;]+[ |;\t]+`;
/** With five colons it is a hardware or network address. */
const CLOCK = String.raw`(?!(?:[^\s|:]*:){5})[^\s|;]*?\d:\d\d?:\d[^\s|;]*(?: [+-]?\d{4}\]| (?:[AP]M|UTC|[A-Z]{1,2}[SD]T|CET)\b\]?)?`;
const UNIX_TIME = String.raw`[12]\d{9}(?:\d{3}|\.\d+)?`;
/** A time, and the few columns that stand before it. */
const UP_TO_TIME = new RegExp(
  String.raw`^((?:${FIELD}){0,6}?)(?:${CLOCK}|(?<!^[A-Za-z]\S* )${UNIX_TIME})[ |;\t]+(?=\S)`,
);

/** The message of a line that declares no level. */
export function withoutHeader(text: string): string {
  const [header = '', columns = ''] = UP_TO_TIME.exec(text) ?? [];
  const rest = text.slice(header.length);
  const isHeader = !readsAsSentence(columns) && /[A-Za-z]{2}/.test(rest);
  return withoutLabels((isHeader ? rest : text).replace(LEADING_TIME, ''));
}

/** Tells `Backup done at 09:00:00` from `17 zeus backup 09:00:00`. */
function readsAsSentence(columns: string): boolean {
  if (/^[A-Z][a-z]{3,}:? |[a-z]: |[=,]/.test(columns.replace(/^[A-Z][a-z]{2}, /, ''))) return true;
  const words = columns.match(/(?<!\S)[A-Za-z]{2,}(?!\S)/g) ?? [];
  return words.some((word) => isSmallWord(word) || word.endsWith('ed'));
}

const SEPARATOR = String.raw`[-|:*>]+(?=\s)|[|;]|\d+(?= +(?:---|\[))`;
const BRACKETS = String.raw`\[(?:[^[\]]|\[[^[\]]*\])*\]:?|\([\w.:#/-]+(?: [\w#-]+)?\):?(?=\s)`;
const LOGGER = String.raw`[\w$-]+(?:\.[\w$-]+)+(?::\d+)?(?::(?=\s)|(?= +[-:[]))`;
const PLACE = String.raw`\d+#\d+:(?: \*\d+)?|in [\w.]+:(?= )|[\w$./<>:-]+:\d+(?= +[->] )|[\w./-]+\[\d+\]:`;
const COLUMN = String.raw`[^\s|;=]+(?= *[|\t]|;\S)`;
const STAMP = String.raw`\d{4}-\d\d-\d\d[ T][\d:.,]+Z?(?=[\s|])`;
const LABEL = new RegExp(
  `\\s*(${STAMP}|${SEPARATOR}|${BRACKETS}|${LOGGER}|${PLACE}|${COLUMN})`,
  'y',
);

/** `[billing]` names the part that speaks. `[main]` and `[worker-3]` only name a thread. */
const TOPIC = /^\[(?!main\])[A-Za-z]+\]/;
const NAMES_ERROR = /(?:Error|Exception)(?::$|: )/;
const ERROR_CLASS = /\.(?:exceptions?|errors?)\.[A-Z]\w+:$/;

/** Drops the threads, request ids and logger names that stand before a message. */
export function withoutLabels(text: string): string {
  let topics = '';
  let end = 0;
  LABEL.lastIndex = 0;
  for (let match = LABEL.exec(text); match; match = LABEL.exec(text)) {
    const label = match[1] ?? '';
    const isLast = !/\p{L}{2}/u.test(text.slice(LABEL.lastIndex));
    if (isLast && /\p{L}/u.test(label)) break;
    if (label.startsWith('[') ? NAMES_ERROR.test(label) : isException(label)) break;

    // A column can be all that says what happened, as in `ann|login|from the shop`.
    if (TOPIC.test(label) || (/^[A-Za-z]+$/.test(label) && isEvent(label))) topics += `${label} `;
    end = LABEL.lastIndex;
  }
  return topics + text.slice(end).trim();
}

function isException(label: string): boolean {
  return EXCEPTION.test(label) || ERROR_CLASS.test(label);
}

function isEvent(column: string): boolean {
  return !/[a-z][A-Z]/.test(column) && tellsEvent(column);
}
