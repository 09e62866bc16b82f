/** Fatal, critical and the like count as `error`, and trace as `debug`. */
export type Level = 'error' | 'warn' | 'info' | 'debug' | 'none';

const NAMES: Record<Exclude<Level, 'none'>, string> = {
  error:
    'error err erro eror fatal ftl fata crit critical severe panic dpanic emerg emergency alert',
  warn: 'warn warning wrn',
  info: 'info inf information informational notice log note success http',
  debug: 'debug dbg debu dbug trace trc verbose vrb fine finer finest silly',
};

const LEVELS = new Map(
  Object.entries(NAMES).flatMap(([level, names]) =>
    names.split(' ').map((name) => [name, level as Level] as const),
  ),
);

export const LEVEL_NAMES: string[] = [...LEVELS.keys()];

/** The single letters of glog and logcat. */
const LETTERS: Record<string, Level> = {
  F: 'error',
  E: 'error',
  W: 'warn',
  I: 'info',
  D: 'debug',
  V: 'debug',
};

export function levelNamed(name: string): Level | undefined {
  if (/^\d+$/.test(name)) return levelNumbered(Number(name));
  return LEVELS.get(name.toLowerCase()) ?? (name.length === 1 ? LETTERS[name] : undefined);
}

/** Syslog counts down from 7, and pino and bunyan up from 10. */
export function levelNumbered(number: number): Level {
  if (number <= 3 || number >= 50) return 'error';
  if (number === 4 || number >= 40) return 'warn';
  return number <= 6 || number >= 30 ? 'info' : 'debug';
}

/** What follows the word "error" when there was none, or when errors are only the topic. */
export const NO_ERROR =
  /^(?:\(s\)|\s*[:=]\s*(?:0(?![\w.:-])|(?:null|nil|<nil>|none|undefined|false)\s*(?:$|[,;})]))|[ -](?:count|rate|free|handler|handling (?:is|enabled)|log|logging|reporting|tracking|page|budget)s?\b(?! (?:fail|error)))/i;

/** A line that opens with an exception, as Node, Python and Java print one. */
export const EXCEPTION =
  /^(?:Uncaught |Unhandled |Exception in thread "[^"]*" )?(?:[\w$]+\.)*(?:[A-Z][\w$]*)?(?:Error|Exception|Throwable)(?: \[\w+\])?(?::|$)/;

const FAILURE =
  /^(?:(?:\+ Exception Group )?Traceback \(most recent|Failed to |Unhandled |Uncaught |Exception in )|[a-z](?:Error|Exception)(?: \[\w+\])?: |\([A-Z][\w:]*Error\)$|^[a-z][\w.]*\.(?:exceptions?|errors?)\.[A-Z]\w+: |\b(?:panic(?:ked at| serving|:)|segfault at|Segmentation fault|Out of memory|core dumped|Failed with result)|HTTP\/[\d.]+" 5\d\d /;
const ERROR_LABEL = /(?<!\b(?:no|0|without) )\b(?:error|failed)(?= ?: )/i;

/** For a line that declares no level: only wording that leaves no doubt makes it an error. */
export function levelImplied(message: string): Level {
  if (EXCEPTION.test(message) || FAILURE.test(message)) return 'error';

  const label = ERROR_LABEL.exec(message);
  if (label && !NO_ERROR.test(message.slice(label.index + label[0].length))) return 'error';
  return /[a-z]Warning: /.test(message) ? 'warn' : 'none';
}
