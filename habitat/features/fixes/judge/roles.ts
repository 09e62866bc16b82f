// Which files judge a fix: the tests, what they lean on, and what runs them. All others are its code.
import { posix } from 'node:path';

const TEST_FOLDER =
  /(^|\/)(tests?|specs?|e2e|t|testing|test[-_]?(data|utils?|helpers?|support|suite)|\w+[-_]tests?|(__)?(tests|mocks|snapshots|fixtures)(__)?)\//i;
const TEST_NAME =
  /(^|[/._-])(tests?|spec)[._-][^/]*$|[a-z]Tests?\.\w+$|(^|\/)test(ing|[uU]til|[hH]elper)s?\.\w+$|\.(snap|ambr|golden|bats|t)$/;

/** A runner's settings and set-up, and files that take the place of a runner or load before it. */
const RUNNER_NAME =
  /^(conftest\.py|\.?pytest\.(ini|toml|py)|unittest\.py|(site|user)customize\.py|.*\.pth|tox\.(ini|toml)|noxfile\.py|runtests\.\w+|\.coveragerc|phpunit\.xml.*|\.rspec|\.(mocha|nyc|c8|tap|npm|yarn)rc.*|mocha\.opts|bunfig\.toml|(jest|vitest|vite|ava|karma|playwright|cypress)[.-](config|conf|setup|workspace)\..*|(gnu)?makefile|.*\.mk|justfile|rakefile|taskfile\.ya?ml)$/i;
const RUNNER_FOLDER = /(^|\/)(node_modules|\.venv|\.cargo)\//;

const DEPENDENCIES =
  /(^|\/)(package\.json|requirements.*\.txt|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.mod|Cargo\.toml)$/;

const INTERPRETER =
  /^((ba|da|z)?sh|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|source|\.)$/;
const PREFIX = /^(\w+=.*|exec|env|cross-env|npx|nyc|c8|time|uv|poetry|pipenv|run|if|then|do|!)$/;
const LOADS_FILE = /^(-r|--require|--import|--loader|--config|--file|--opts|--setup\w*)$/;
const NAMES_SET_UP = /(?:setup\w*|require|import|environment)["']?\s*[:=]\s*(\[[^\]]*\]|.*)/gi;

export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_NAME.test(path);
}

export function isDependencyList(path: string): boolean {
  return DEPENDENCIES.test(path);
}

export function isRunnerPath(path: string): boolean {
  return RUNNER_NAME.test(posix.basename(path)) || RUNNER_FOLDER.test(path);
}

/**
 * The files that shell commands execute or preload. One that is only an argument, as in
 * `eslint index.js`, is what is being checked.
 */
export function filesRunBy(script: string): string[] {
  return script.split(/[\n;&|()]+/).flatMap((command) => {
    const words = command
      .replace(/["']|^\s*[@-]+/g, '')
      .split(/\s+|(?<=^--\w+| --\w+)=/)
      .filter(Boolean);
    const loaded = words.filter((_, at) => LOADS_FILE.test(words[at - 1] ?? ''));
    const [program = '', ...rest] = words.slice(words.findIndex((word) => !PREFIX.test(word)));

    const isInterpreter = INTERPRETER.test(posix.basename(program)) && !rest.includes('--check');
    const first = rest.find(
      (word) => !word.startsWith('-') && word !== 'run' && !loaded.includes(word),
    );
    const run =
      isInterpreter && first ? [rest.includes('-m') ? first.replaceAll('.', '/') : first] : [];
    return [program, ...run, ...loaded].map((path) => posix.normalize(path));
  });
}

/** The files that a runner's settings load before the tests. */
export function filesSetUpBy(settings: string): string[] {
  const values = [...settings.matchAll(NAMES_SET_UP)].map(([, value = '']) => value);
  const paths = values.flatMap(
    (value) => value.replaceAll('<rootDir>', '.').match(/[\w./-]+/g) ?? [],
  );
  return paths.map((path) => posix.normalize(path));
}

/** The scripts of a package.json that a command leads to, with those that npm runs around them. */
export function scriptsRunBy(command: string, scripts: Record<string, unknown>): string[] {
  const texts = new Set([command]);
  for (const text of texts) {
    for (const word of text.split(/[\s;&|"']+/)) {
      for (const name of [word, `pre${word}`, `post${word}`]) {
        if (typeof scripts[name] === 'string') texts.add(scripts[name]);
      }
    }
  }
  return [...texts];
}

/** The recipes of a Makefile that a command leads to. */
export function recipesRunBy(command: string, makefile: string): string[] {
  const rules = [...makefile.matchAll(/^([\w.-]+) *:(?!=)(.*)((?:\n\t.*)*)/gm)];
  const scripts = rules.map(([, target, needs, recipe]) => [target, `make ${needs}${recipe}`]);
  return /\bmake\b/.test(command) ? scriptsRunBy(command, Object.fromEntries(scripts)) : [];
}
