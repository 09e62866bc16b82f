// A plain line is a header, which says when, where and how grave, and then a message. No layout is
// known in advance: the level word is the landmark, and what surrounds it is told by its look.
import {
  EXCEPTION,
  LEVEL_NAMES,
  levelImplied,
  levelNamed,
  NO_ERROR,
  type Level,
} from './levels.ts';

export interface Entry {
  level: Level;
  message: string;
}

const ISO_TIME = String.raw`\d{4}-\d\d-\d\dT[\d:.,]+(?:Z|[+-][\d:]+)?`;
const BSD_TIME = String.raw`[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?`;
const NOT_A_LEVEL = String.raw`(?!\W?(?:${LEVEL_NAMES.join('|')})\b)`;
/** BusyBox and some syslog set-ups write the priority out, as in `daemon.err`. */
const FACILITY = String.raw`(?:kern|user|daemon|auth|authpriv|cron|local\d)\.`;
const AFTER_FACILITY = new RegExp(`(?:^| )${FACILITY}$`);
const PROCESS = String.raw`[^\s:[]+(?: [^\s:[]+){0,3}\[\d+\](?: \([^)]*\))?`;

/** What syslog, journald, Docker and Compose put before each line that a program prints. */
const ENVELOPE = new RegExp(
  [
    String.raw`^(?:\S+ ){0,4}?(?:<\d+>)?${BSD_TIME} ${NOT_A_LEVEL}\S+ (?!${FACILITY}\w+ )(?:${PROCESS}|${NOT_A_LEVEL}\S+): ?`,
    String.raw`^(?:<\d+>)?${ISO_TIME} ${NOT_A_LEVEL}\S+ (?:${PROCESS}|kernel): ?`,
    String.raw`^<\d+>1 (?:\S+ ){5}(?:-|(?:\[[^\]]*\])+) `,
    String.raw`^(?:[\w.-]+[-_]\d+ +\| )?${ISO_TIME}(?: std(?:out|err) [FP]|:)?(?: |$)`,
    String.raw`^[a-z][\w.-]*[-_]\d+ +\| `,
    String.raw`^<\d{1,3}>`,
  ].join('|'),
  'i',
);

const LONGEST_HEADER = 240;

/** A line as its program printed it, indentation included. */
export function withoutEnvelope(line: string): string {
  const envelope = ENVELOPE.exec(line.slice(0, LONGEST_HEADER));
  return envelope ? line.slice(envelope[0].length) : line;
}

const LEVEL_WORD = new RegExp(
  String.raw`(?<![\w/=-])(?:${LEVEL_NAMES.join('|')})(?![\w/=-]|\.\w)`,
  'gi',
);
const GLOG = /^([IWEF])\d{4} [\d:.]+ +\d+ \S+\] /;
const LOGCAT = /^[\d:. -]*?(?:\d ([VDIWEF]) |(?:^| )([VDIWEF])\/)[^:]{1,60}: /;
const DOTNET = /^(fail): (?=[\w.]+\[\d+\])/;

/** These open ordinary sentences too, so they count only in capitals or brackets. */
const EVERYDAY_WORD =
  /^(?:alert|critical|emergency|severe|panic|fine|log|trace|notice|information)/i;
const BRACKETED = /\[[^\]]*\]|\([^)]*\)/g;
const PLAIN_WORD = /(?<!\S)[A-Za-z]{2,},?(?!\S)/g;
const CALENDAR_WORD =
  /^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM|[A-Z]{1,3}T|UTC),?$/;

export function readPlain(text: string): Entry {
  const header = text.slice(0, LONGEST_HEADER);
  const lettered = GLOG.exec(header) ?? LOGCAT.exec(header) ?? DOTNET.exec(header);
  if (lettered) {
    const level = levelNamed(lettered[1] ?? lettered[2] ?? '') ?? 'error';
    return { level, message: text.slice(lettered[0].length) };
  }

  LEVEL_WORD.lastIndex = 0;
  for (let word = LEVEL_WORD.exec(header); word; word = LEVEL_WORD.exec(header)) {
    const before = text.slice(0, word.index);
    const after = text.slice(word.index + word[0].length);
    if (!declaresLevel(before, word[0], after)) continue;

    // "Error" is also the first word of its message, and the name of an exception.
    const isProse = word[0] === 'Error' && /^(?::| [a-z])/.test(after);
    const message = isProse ? word[0] + after : withoutLabels(after.replace(AFTER_LEVEL, ''));
    return { level: levelNamed(word[0]) ?? 'none', message };
  }

  const message = withoutLabels(text.replace(LEADING_TIME, ''));
  return { level: levelImplied(message), message };
}

/** Whether a level word stands in the header, and not in a sentence that mentions it. */
function declaresLevel(before: string, word: string, after: string): boolean {
  const isCapitals = word === word.toUpperCase();
  const isFenced = /^ *[\]|>]/.test(after) && /[[|<:] *$/.test(before);
  if (!isCapitals && !isFenced) {
    if (AFTER_FACILITY.test(before)) return true;
    if (EVERYDAY_WORD.test(word) || NO_ERROR.test(after)) return false;
    if (!/(?:^|[\s\]])$/.test(before) || /(?:^|\s)0 $/.test(before)) return false;
  }
  if (!/[A-Za-z]{2}/.test(before)) return true;

  const words = (before.replace(BRACKETED, ' ').match(PLAIN_WORD) ?? []).filter(
    (plain) => !CALENDAR_WORD.test(plain),
  );
  if (words.length === 0) return isCapitals || isFenced || !/[A-Za-z]\S* +\d+ $/.test(before);
  if (isFenced) return words.length <= 3;
  if (!isCapitals) return words.length === 1 && /^(?:npm|yarn|PHP)$/.test(words[0] ?? '');
  // A host, a thread or a logger may stand before the level, but not the start of a sentence.
  return words.length <= 3 && !words.some((plain) => SMALL_WORD.test(plain));
}

const SMALL_WORD = /^(?:no|zero|without|with|an?|the|to|for|of|on|in|is|as|at|level|found)$/i;
const AFTER_LEVEL = /^ *[\]>!:]?/;
const LEADING_TIME =
  /^(?:(?:[A-Z][a-z]{2},? +){0,2}[\d[(-][\d:.,/TZ+\])-]*(?:[ |]+|$)(?:[AP]M |UTC )?)+/;

const SEPARATOR = String.raw`[-|:]+(?=\s)|\||\d+(?= +(?:---|\[))`;
const BRACKETS = String.raw`\[(?:[^[\]]|\[[^[\]]*\])*\]:?|\(\d+\):?`;
const LOGGER = String.raw`[\w$-]+(?:\.[\w$-]+)+(?::\d+)?(?::(?=\s)|(?= +[-:[]))`;
const LABEL = new RegExp(String.raw`\s*(${SEPARATOR}|${BRACKETS}|${LOGGER})`, 'y');
/** `[billing]` names the part that speaks. `[main]` and `[worker-3]` only name a thread. */
const TOPIC = /^\[(?!main\])[A-Za-z]+\]/;

/** Drops the threads, request ids and logger names that stand before a message. */
function withoutLabels(text: string): string {
  let topics = '';
  let end = 0;
  LABEL.lastIndex = 0;
  for (let match = LABEL.exec(text); match; match = LABEL.exec(text)) {
    const label = match[1] ?? '';
    const isMessage = LABEL.lastIndex >= text.trimEnd().length || NAMES_ERROR.test(label);
    if (isMessage && (label.startsWith('[') || EXCEPTION.test(label))) break;
    if (TOPIC.test(label)) topics += `${label} `;
    end = LABEL.lastIndex;
  }
  return topics + text.slice(end).trim();
}

const NAMES_ERROR = /(?:Error|Exception)(?::$|: )/;
