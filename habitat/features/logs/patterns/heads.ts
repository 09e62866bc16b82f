// The line that names an exception, as each language prints it.
import type { Exception, Frame } from './exceptions.ts';

const PACKAGE = String.raw`(?:[\w$]+(?:\.|::|\\{1,2}))`;
const ERROR_CLASS = String.raw`${PACKAGE}*(?:[A-Z][\w$]*)?(?:Error|Exception|Throwable)(?:\$\w+)?|Errno::\w+`;
const NAMED = String.raw`(?<![\w$.\\]|::)(?<type>${ERROR_CLASS})(?: ?\[\w+\]| \((?:0x\w+|\d+)\))?`;

const FORMATS = [
  // Rust, before and since 1.73.
  /thread '[^']{0,99}'(?: \(\d+\))? (?<type>panic)ked at (?:'(?<message>.*)', )?(?<file>[^\s:]+):(?<line>\d+):(?<column>\d+)/,
  // Go
  /(?:^|http: |[\]\d] |from )(?<type>panic|fatal error)(?: serving \S+| recovered)?:(?: (?<message>.*)|$)/,
  // Monolog
  /\[object\] \((?<type>[\w\\]+)\(code: [\w-]+\): (?<message>.*?)(?: at (?<file>\S+):(?<line>\d+)\)|$)/,
  // PHP
  /(?:^|PHP message: )(?:(?:PHP )?(?:Fatal )?error: +)?(?:Uncaught |Next )?(?<type>[A-Z][\w\\]+): (?<message>.*) in (?<file>\S+\.php):(?<line>\d+)$/,
  // Ruby, uncaught and logged.
  /^(?<file>\S+?):(?<line>\d+):in [`'](?:\w+ (?:\(\d+ levels\) )?in )*(?<name>[^']*)': (?<message>.*) \((?<type>[A-Z][\w:]*)\)$/,
  /^(?<message>.*) \((?<type>[A-Z][\w:]*(?:Error|Exception)|[A-Z]\w*(?:::\w+)+)\)$/,
  // Perl, whose errors have no class.
  /^(?<message>.*) at (?<file>\S+\.(?:p[lm]|cgi|psgi)) line (?<line>\d+)(?:, <\S*> \w+ \d+)?\.$/,
  // Rails
  /^(?<type>[A-Z]\w*(?:::\w+)+|[A-Z]\w*(?:Error|Exception)) \((?!0x|\d+\))(?<message>.*?)(?:\):?)?$/,
  // Elixir
  /\*\* \((?<type>[A-Z][\w.]*)\) (?<message>.*)/,
  // Node puts brackets round an error that has no stack, and Ruby `#<…>` round one that it inspects.
  new RegExp(String.raw`(?:^\[|#<)${NAMED}: (?<message>.*?)(?:[\]>](?: \{)?)?$`),
  new RegExp(
    String.raw`${NAMED}(?:(?::| -| ) +(?<message>.*)|(?<=[a-z]Error|[a-z]Exception|^Error|\]):?$)`,
  ),
];

const MAY_BE_HEAD = /Error|Exception|Throwable|panic|fatal error|::|\*\* \(|\.php|\d\.$|\)$/;
/** Any class can be thrown, but only a stack trace under it shows that this one was. */
const ANY_CLASS = new RegExp(
  String.raw`^(?<type>${PACKAGE}*[A-Z][\w$]*[a-z][\w$]*|error)(?:: (?<message>.*))?$`,
);

export const LONGEST_HEAD = 1000;

/** The exception that a line names, with the frame that it was thrown in if the line says so. */
export function headIn(line: string): Exception | undefined {
  const text = line.slice(0, LONGEST_HEAD).trim();
  if (!MAY_BE_HEAD.test(text)) return undefined;
  for (const format of FORMATS) {
    const groups = format.exec(text)?.groups;
    if (groups) return exceptionOf(groups);
  }
  return undefined;
}

export function anyClassIn(line: string): Exception | undefined {
  const groups = ANY_CLASS.exec(line.slice(0, LONGEST_HEAD).trim())?.groups;
  return groups && exceptionOf(groups);
}

function exceptionOf(groups: Partial<Record<string, string>>): Exception {
  const { type = '', message = '', file, name, line, column } = groups;
  const frame: Frame = {
    file,
    function: name,
    line: Number(line),
    column: Number(column) || undefined,
  };
  return { type: type.replaceAll('\\\\', '\\'), message, frames: file ? [frame] : [] };
}
