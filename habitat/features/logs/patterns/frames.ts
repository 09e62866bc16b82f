// One line of a stack trace, as each language prints it.
import type { Frame } from './exceptions.ts';

/** Each names some of a function, a file, a line and a column. The first that fits is taken. */
const FORMATS = [
  // .NET
  /^at (?<name>[^\s(]+)\([^)]*\)(?: \[0x\w+\])? in (?<file>.+?):(?:line )?(?<line>\d+)/,
  // The JVM, which may name a module or a class loader first.
  /^at (?:[\w.@-]*\/){0,2}(?<name>[^\s(]+)\((?:(?<file>\w[\w$-]*\.(?:java|kt|scala|groovy|clj))(?::(?<line>\d+))?\)|[^)]*\))/,
  // JavaScript, and Rust's files.
  /^at (?:async |new )?(?<name>[^\s(][^(]*?)(?: \[as [^\]]{1,99}\])? \((?<file>.*?)(?::(?<line>\d+)(?::(?<column>\d+))?)?\)(?: \{|,)?$/,
  /^at (?:async )?(?<file>[^\s]+?):(?<line>\d+)(?::(?<column>\d+))?(?: \{|,| on .*)?$/,
  // Python
  /^(?:> )?File "(?<file>[^"]+)", line (?<line>\d+)(?:, in (?<name>\S+))?/,
  // Ruby
  /^(?:from )?(?<file>(?:[\w-]+ \(\d[\w.]*\) )?\S+?):(?<line>\d+):in [`'](?:(?:block|rescue|ensure) (?:\(\d+ levels\) )?in )*(?<name>[^']*)'$/,
  // PHP
  /^#\d+ (?:(?<file>[^\s(]+)\((?<line>\d+)\)|\[internal function\]): (?<name>[^(]*)/,
  // C and C++, from a sanitizer or a debugger.
  /^#\d+ +0x\w+ in (?<name>[^\s(]+)(?:\([^)]*\))? (?:at )?(?:(?<file>[^\s:(]+):(?<line>\d+))?/,
  // Dart
  /^#\d+ +(?<name>[^\s(][^(]*) \((?<file>\S+\.dart):(?<line>\d+)(?::(?<column>\d+))?\)$/,
  // Julia. The function is on the line before.
  /^@ (?:[\w.]+ )?(?<file>\S+\.jl):(?<line>\d+)/,
  // Go. The function is on the line before.
  /^(?<file>\S+\.(?:go|s)):(?<line>\d+)(?: \+0x| \(0x|$)/,
  // Elixir and Erlang
  /^(?:\(\w+ [\w.-]+\) )?(?<file>[\w./-]+\.(?:exs?|erl)):(?<line>\d+): (?<name>(?:anonymous fn\/\d+ in )?[^\s(]+)/,
  // Lua
  /^(?<file>\S+\.lua)(?::(?<line>\d+))?: in (?:\w+ '(?<name>[^']*)'|main chunk|function <)/,
  // A place alone, under its function.
  /^(?<file>[^\s:]+\.[cm]?[jt]sx?):(?<line>\d+)$/,
  // Perl
  /^(?<name>[\w:]+)\(.*\) called at (?<file>\S+) line (?<line>\d+)/,
];

/** Most lines have none of these, and are spared the formats. */
const MAY_BE_FRAME =
  /^(?:at |#\d|(?:> )?File ")|:\d+(?::in |: | \+0x| \(0x|$)| called at |\.lua: in /;
const LONGEST_FRAME = 500;
const GO_FUNCTION = /^(?:created by )?((?:[^\s(]|\(\*)+(?:\)[^\s(]+)?)/;
const RUST_FUNCTION = /^\d+: +(?:0x\w+ - )?(.+?)(?:::h[\da-f]{16})?$/;

/** `before` is the line above, on which Go and Rust name the function. */
export function frameIn(line: string, before = ''): Frame | undefined {
  const text = unmarked(line);
  if (!MAY_BE_FRAME.test(text)) return undefined;

  for (const format of FORMATS) {
    const { file, name, line: row, column } = format.exec(text)?.groups ?? {};
    if (file === undefined && name === undefined) continue;
    return {
      file,
      function: name ?? functionAbove(file ?? '', line, unmarked(before)),
      line: row === undefined ? undefined : Number(row),
      column: column === undefined ? undefined : Number(column),
    };
  }
  return undefined;
}

/** Pretty printers point at the frame that threw. */
function unmarked(line: string): string {
  return line.slice(0, LONGEST_FRAME).trim().replace(/^-> +/, '');
}

function functionAbove(file: string, line: string, before: string): string | undefined {
  if (file.endsWith('.rs')) return RUST_FUNCTION.exec(before)?.[1];
  if (file.endsWith('.jl')) return /^\[\d+\] ([^\s(]+)/.exec(before)?.[1];
  if (before.startsWith('• ')) return before.split('\t')[1];
  const isGo = /\.(?:go|s)$/.test(file) && /^\s/.test(line);
  return isGo ? GO_FUNCTION.exec(before)?.[1] : undefined;
}
