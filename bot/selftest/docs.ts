// What the manual names, and whether the program has it. Only text that is set as code counts.
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The text of each page, by its path. */
export type Pages = Record<string, string>;

type Mention = { page: string; name: string };

export interface CliCommand {
  /** Such as `agent add`. The bare program's is empty, and its flags go with every command. */
  name: string;
  flags: string[];
}

/** They look like slash commands, and are folders, URL paths or commands of BotFather's. */
const NOT_OURS =
  /^\/(workspace|opt|usr|tmp|etc|proc|dev|home|root|mcp|sse|v1|v1beta|newbot|setprivacy|token)$/;

const OUR_VARIABLE =
  /\b(?:JEEVES|HABITAT|TELEGRAM|GOOGLE|TAVILY|_EXPERIMENTAL_DAGGER|DAGGER|GITHUB|ANTHROPIC|OPENAI|OPENROUTER|OLLAMA|CLAUDE)(?:_[A-Z\d]+)+\b/g;

const INVOCATION =
  /(?:^|[$|&(] ?|=\S+ )(?:jeeves|habitat|npm run cli --(?: habitat)?)((?: [^#|&;()]*)?)/g;

export function readPages(root: string): Pages {
  const paths = globSync(['README.md', 'docs/**/*.md'], { cwd: root }).sort();
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path), 'utf8')]));
}

/** Each inline span of code, and each line of a block. */
function snippetsOf(pages: Pages): { page: string; code: string }[] {
  return Object.entries(pages).flatMap(([page, text]) => {
    // Splitting at the fences leaves the blocks at the odd places.
    const codes = text.split(/^ *`{3,}.*$/m).flatMap((part, index) => {
      if (index % 2 === 1) return part.split('\n');
      return [...part.matchAll(/`([^`\n]+)`/g)].map(([, span = '']) => span);
    });
    return codes.map((code) => ({ page, code: code.trim() }));
  });
}

/** Each name that the pattern's first group captures, or the whole pattern does, with its page. */
function mentions(pages: Pages, pattern: RegExp): Mention[] {
  return snippetsOf(pages).flatMap(({ page, code }) =>
    [...code.matchAll(pattern)].map(([whole, name = whole]) => ({ page, name })),
  );
}

function unknown(found: Mention[], exists: (name: string) => boolean): string[] {
  if (found.length === 0) return ['The docs name none at all.'];
  return found
    .filter(({ name }) => !exists(name))
    .map(({ page, name }) => `${page}: ${name.trim()}`);
}

export function unknownSlashCommands(pages: Pages, commands: string[]): string[] {
  const found = mentions(pages, /^(?:> )?(\/[a-z][\w-]*)(?= |$)/g);
  return unknown(found, (name) => commands.includes(name) || NOT_OURS.test(name));
}

export function unknownCliCommands(pages: Pages, commands: CliCommand[]): string[] {
  return unknown(mentions(pages, INVOCATION), (typed) => isInvocation(typed, commands));
}

function isInvocation(typed: string, commands: CliCommand[]): boolean {
  const words = typed
    .replace(/"[^"]*"|'[^']*'/g, 'TEXT')
    .split(/[\s[\]\\]+/)
    .filter(Boolean);
  const [first = '', second = ''] = words.filter(
    (word, index) => /^[a-z][a-z-]*$/.test(word) && !words[index - 1]?.startsWith('-'),
  );
  const named = (name: string): CliCommand | undefined => commands.find((one) => one.name === name);
  const isGroup = first === 'help' || commands.some(({ name }) => name.startsWith(`${first} `));

  const command = named(`${first} ${second}`) ?? named(isGroup && !second ? '' : first);
  const flags = ['--help', ...(named('')?.flags ?? []), ...(command?.flags ?? [])];
  const used = words.flatMap((word) => /^--[a-z-]+/.exec(word) ?? []);
  return command !== undefined && used.every((flag) => flags.includes(flag));
}

export function unknownScripts(pages: Pages, scripts: string[]): string[] {
  return unknown(mentions(pages, /^(?:\$ )?npm run ([a-z][\w:-]*)/g), (name) =>
    scripts.includes(name),
  );
}

/** `code` is the program's own text, in which a variable that it reads has to stand. */
export function unknownVariables(pages: Pages, envExample: string, code: string): string[] {
  const examples = [...envExample.matchAll(/^#? ?([A-Z_][A-Z\d_]+)=/gm)].map(([, name = '']) => ({
    page: 'env.example',
    name,
  }));

  return unknown([...mentions(pages, OUR_VARIABLE), ...examples], (name) => {
    // The program puts its prefix in front of these itself.
    const [, suffix] = /^(?:JEEVES|HABITAT)_(.+)/.exec(name) ?? [];
    const composed = suffix ? `|["']${suffix}["']|\\}_${suffix}\\b` : '';
    return new RegExp(`\\b${name}\\b${composed}`).test(code);
  });
}

/** The names that no piece of code in the pages holds as a whole word. */
export function undocumented(pages: Pages, names: string[]): string[] {
  const code = snippetsOf(pages)
    .map((snippet) => snippet.code)
    .join('\n');
  return names.filter((name) => !new RegExp(`(?<!\\w)${RegExp.escape(name)}(?!\\w)`).test(code));
}
