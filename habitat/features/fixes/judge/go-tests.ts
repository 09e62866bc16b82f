// Go builds a package's tests as one, so a single test of a new helper keeps all the others from
// running on the old code. Without it, they can.

const COMPILE_ERROR = /^(?:vet: )?(\S+_test\.go):(\d+):\d+: (.*)/gm;

export interface CompileError {
  path: string;
  line: number;
  message: string;
}

export function compileErrorsIn(output: string): CompileError[] {
  return [...output.matchAll(COMPILE_ERROR)].map(([, path = '', line, message = '']) => ({
    path: path.replace(/^(\.\.?\/)+/, ''),
    line: Number(line),
    message,
  }));
}

/** Blanks each declaration and import that does not compile, as gofmt lays them out. */
export function withoutErrors(source: string, errors: CompileError[]): string {
  const lines = source.split('\n');
  const kept = [...lines];
  for (const { line, message } of errors) {
    const start = lines
      .slice(0, line)
      .findLastIndex((text) => /^(func|var|const|type|import)\b/.test(text));
    if (start < 0) continue;

    const isBlock = /[{(]\s*$/.test(lines[start] ?? '');
    const end = isBlock
      ? lines.findIndex((text, at) => at > start && /^[})]\s*$/.test(text))
      : start;
    if (/imported .*not used/.test(message) || lines[start]?.startsWith('import'))
      kept[line - 1] = '';
    else kept.fill('', start, end + 1);
  }
  return kept.join('\n');
}
