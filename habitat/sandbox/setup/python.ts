// pip, uv and poetry. Each fills a .venv, and installs the project itself as editable. Every sandbox
// has its files at the same path, so such an install always leads to that sandbox's own code.
import { posix } from 'node:path';
import { shellQuote } from '../../core/base/processes.ts';
import { PATHS } from '../runtimes/runtime.ts';
import type { Ecosystem, Install } from './ecosystem.ts';
import { readManifest, tableAt, valueAt, type ProjectFiles } from './project-files.ts';

const MANIFEST = /^(pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.txt|requirements|Pipfile)$/;
const TEST_FILE = /^(tests?|test_.*|.*_tests?)\.py$/;
const TEST_NAME = /(^|[^a-z])(py)?test(s|ing)?($|[^a-z])/i;
const DEV_NAME = /(^|[^a-z])(dev|develop|development|local)($|[^a-z])/i;
const PLAIN_NAME = /^\w[\w.-]*$/;
const MOST_FOLDERS = 30;

const VENV = `${PATHS.workspace}/.venv`;
const PIP = 'pip install --no-cache-dir';
const TOOLCHAIN = { probe: 'python3 -c "import ensurepip"', aptPackage: 'python3-venv' };

type Commands = Pick<Install, 'words' | 'setupCommands'>;

export const python: Ecosystem = {
  tools: /\b(python[\d.]*|py\.?test|uv|poetry|tox|nox|coverage|manage\.py)\b/,

  async testCommands(files) {
    const names = await files.list('.');
    const prefix = { uv: 'uv run ', poetry: 'poetry run ', pip: '' }[await managerOf(files)];
    const run = (words: string): string => `${prefix}${prefix ? 'python' : 'python3'} ${words}`;
    const pytest = prefix ? `${prefix}pytest` : run('-m pytest');

    const settings = names.filter((name) => MANIFEST.test(name) || name === 'tox.ini');
    const texts = await Promise.all(settings.map((name) => files.read(name)));
    const usesPytest =
      names.includes('pytest.ini') ||
      names.includes('conftest.py') ||
      texts.some((text) => /\bpytest\b/.test(text));

    if (names.includes('manage.py') && /django/i.test(await files.read('manage.py'))) {
      const isPytestDjango =
        names.includes('pytest.ini') || texts.some((text) => /pytest.django/.test(text));
      return [...(isPytestDjango ? [pytest] : []), run('manage.py test')];
    }
    // pytest does not look at a file with one of these names unless it is told to.
    const single = names.find((name) => /^tests?\.py$/.test(name));
    const hasMore = await hasTestFiles(
      files,
      names.filter((name) => name !== single),
    );
    if (single && !hasMore) {
      const text = await files.read(single);
      if (/\bTestCase\b/.test(text)) return [run('-m unittest')];
      return /^\s*(async )?def test/m.test(text) ? [`${pytest} ${single}`] : [run(single)];
    }
    if (names.includes('runtests.py') && !usesPytest) return [run('runtests.py')];
    if (!hasMore && !names.includes('pytest.ini') && !names.includes('conftest.py')) return [];
    // One stale plugin stops pytest, and tests of unittest's kind can do without it.
    const unittest = await unittestWords(files);
    return unittest ? [pytest, run(unittest)] : [pytest];
  },

  async install(files, testCommand) {
    const names = await files.list('.');
    const needsPytest = /\bpy\.?test\b/.test(testCommand);
    if (!names.some((name) => MANIFEST.test(name)) && !needsPytest) return undefined;

    const manager = await managerOf(files, testCommand);
    const pyproject = await readManifest(files, 'pyproject.toml');
    const withManager = { uv: withUv, poetry: withPoetry, pip: withPip }[manager];
    const { words, setupCommands } = await withManager(files, pyproject);

    if (needsPytest) {
      if (setupCommands.length === 0) setupCommands.push(`python3 -m venv ${VENV}`);
      const run = manager === 'pip' ? '' : `${manager} run `;
      const add = manager === 'uv' ? 'uv pip install --no-cache' : `${run}${PIP}`;
      const python = manager === 'pip' ? 'python' : '.venv/bin/python';
      setupCommands.push(`${python} -c "import pytest" 2>/dev/null || ${add} pytest`);
    }
    // A test command may name the owner's environment, which is not committed.
    const named = /(?:^|[\s/])(venv|env|\.env)\/bin\//.exec(testCommand)?.[1];
    if (named && setupCommands.length > 0) setupCommands.push(`ln -s ${VENV} ${named}`);
    return { words, setupCommands, toolchain: TOOLCHAIN };
  },
};

async function managerOf(files: ProjectFiles, testCommand = ''): Promise<'uv' | 'poetry' | 'pip'> {
  const names = await files.list('.');
  if (!names.includes('pyproject.toml')) return 'pip';
  if (/\buv run\b/.test(testCommand)) return 'uv';
  if (/\bpoetry run\b/.test(testCommand)) return 'poetry';
  if (names.includes('uv.lock')) return 'uv';
  const isPoetry =
    names.includes('poetry.lock') ||
    /^\[tool\.poetry[\].]/m.test(await files.read('pyproject.toml'));
  return isPoetry ? 'poetry' : 'pip';
}

/** Looks at the top, in each folder there, and one level further below a folder of tests. */
async function hasTestFiles(files: ProjectFiles, names: string[]): Promise<boolean> {
  if (names.some((name) => TEST_FILE.test(name))) return true;
  const isPython = names.some((name) => MANIFEST.test(name) || name.endsWith('.py'));
  const folders = names.filter((name) => (isPython ? !name.includes('.') : TEST_NAME.test(name)));
  const likeliest = folders.toSorted(
    (a, b) => Number(TEST_NAME.test(b)) - Number(TEST_NAME.test(a)),
  );

  for (const folder of likeliest.slice(0, MOST_FOLDERS)) {
    const inner = await files.list(folder);
    const deeper = inner.filter(
      (name) => !name.includes('.') && TEST_NAME.test(`${folder}/${name}`),
    );
    const below = deeper.slice(0, MOST_FOLDERS).map((name) => files.list(`${folder}/${name}`));
    const all = [...inner, ...(await Promise.all(below)).flat()];
    if (all.some((name) => /^(test_.*|.*_test)\.py$/.test(name))) return true;
  }
  return false;
}

/** How unittest finds the tests, if they are all in one folder and all of its kind. */
async function unittestWords(files: ProjectFiles): Promise<string | undefined> {
  for (const folder of ['.', 'tests', 'test']) {
    const names = await files.list(folder);
    const tests = names.filter((name) => /^test.*\.py$/.test(name));
    if (tests.length === 0) continue;
    for (const name of tests) {
      if (!/\bTestCase\b/.test(await files.read(posix.join(folder, name)))) return undefined;
    }
    const isFound = folder === '.' || names.includes('__init__.py');
    return isFound ? '-m unittest' : `-m unittest discover -s ${folder}`;
  }
  return undefined;
}

/** Of extras, groups or files, those for testing. Those for development are often far larger. */
function forTests(lists: Record<string, unknown>): string[] {
  const names = Object.keys(lists);
  const named = names.filter((name) => TEST_NAME.test(name));
  if (named.length > 0) return named;
  const dev = names.filter((name) => DEV_NAME.test(name));
  return dev.length > 0
    ? dev
    : names.filter((name) => /\bpytest\b/.test(JSON.stringify(lists[name])));
}

function namesForTests(pyproject: unknown, ...keys: string[]): string[] {
  return forTests(tableAt(pyproject, ...keys)).filter((name) => PLAIN_NAME.test(name));
}

function flags(flag: string, names: string[]): string {
  return names.map((name) => ` --${flag} ${name}`).join('');
}

/** Gives a manager an environment of its own, so that its dependencies stay out of the project's. */
function provideManager(name: string): string {
  return `python3 -m venv ~/.${name} && ~/.${name}/bin/${PIP} ${name} && mkdir -p ~/.local/bin && ln -sf ~/.${name}/bin/${name} ~/.local/bin/`;
}

async function withUv(files: ProjectFiles, pyproject: unknown): Promise<Commands> {
  const isLocked = (await files.list('.')).includes('uv.lock');
  const wanted =
    flags('extra', namesForTests(pyproject, 'project', 'optional-dependencies')) +
    flags('group', namesForTests(pyproject, 'dependency-groups')) +
    (valueAt(pyproject, 'tool', 'uv', 'workspace') ? ' --all-packages' : '');
  return {
    words: `the Python packages in ${isLocked ? 'uv.lock' : 'pyproject.toml'}`,
    setupCommands: [
      provideManager('uv'),
      `uv sync --no-cache${isLocked ? ' --frozen' : ''}${wanted}`,
    ],
  };
}

async function withPoetry(files: ProjectFiles, pyproject: unknown): Promise<Commands> {
  const isLocked = (await files.list('.')).includes('poetry.lock');
  const extras = [
    ...namesForTests(pyproject, 'project', 'optional-dependencies'),
    ...namesForTests(pyproject, 'tool', 'poetry', 'extras'),
  ];
  const groups = namesForTests(pyproject, 'tool', 'poetry', 'group');
  const install = `POETRY_CACHE_DIR=/tmp/poetry poetry install${flags('extras', extras)}${flags('with', groups)}`;
  return {
    words: `the Python packages in ${isLocked ? 'poetry.lock' : 'pyproject.toml'}`,
    setupCommands: [
      provideManager('poetry'),
      'python3 -m venv .venv',
      // An app often has no package of its own, and a lockfile may have fallen behind.
      `${install} || { poetry lock && { ${install} || ${install} --no-root; }; }`,
    ],
  };
}

async function withPip(files: ProjectFiles, pyproject: unknown): Promise<Commands> {
  const names = await files.list('.');
  const lists = await requirementFiles(files);
  const commands = lists.map((path) => `${PIP} -r ${shellQuote(path)}`);

  const groups = namesForTests(pyproject, 'dependency-groups');
  if (groups.length > 0) commands.push(`${PIP} 'pip>=25.1' && ${PIP}${flags('group', groups)}`);

  // The project comes last, in the place of any copy of it that a list has brought.
  const isDeclared = ['project', 'build-system'].some((key) => valueAt(pyproject, key));
  const own = isDeclared ? 'pyproject.toml' : names.find((name) => name === 'setup.py');
  // With its lists installed, an app whose own package does not build may still run from its folder.
  const orGoOn = lists.length > 0 ? ' || true' : '';
  if (own) commands.push((await installProject(files, pyproject)) + orGoOn);

  const sources = own ? [...lists, own] : lists;
  return {
    words: sources.length > 0 ? `the Python packages in ${sources.join(', ')}` : 'pytest',
    setupCommands: commands.length > 0 ? [`python3 -m venv ${VENV}`, ...commands] : [],
  };
}

async function installProject(files: ProjectFiles, pyproject: unknown): Promise<string> {
  const optional = tableAt(pyproject, 'project', 'optional-dependencies');
  const extras = namesForTests(pyproject, 'project', 'optional-dependencies');
  // Only running setup.py tells its extras, but pip passes over one that does not exist.
  const script = (await files.read('setup.py')) + (await files.read('setup.cfg'));
  if (script.includes('extras_require')) {
    const likely = script.matchAll(/(?:["']|^\s+)(tests?|testing|dev)["']?\s*[:=]/gm);
    extras.push(...forTests(Object.fromEntries(likely.map(([, name]) => [name, '']))));
  }
  const editable = `${PIP} -e ${extras.length > 0 ? `'.[${extras.join()}]'` : '.'}`;
  if (!valueAt(pyproject, 'project') || valueAt(pyproject, 'build-system')) return editable;

  // An app that only lists its dependencies there cannot always be built as a package.
  const needed = [
    valueAt(pyproject, 'project', 'dependencies'),
    ...extras.map((name) => optional[name]),
  ]
    .flat()
    .filter((need) => typeof need === 'string');
  return `${editable} || ${needed.length > 0 ? `${PIP} -- ${needed.map(shellQuote).join(' ')}` : 'true'}`;
}

/** The app's own list, and those for its tests. */
async function requirementFiles(files: ProjectFiles): Promise<string[]> {
  const lists: Record<string, string> = {};
  for (const folder of ['.', 'requirements', 'tests', 'test']) {
    for (const name of await files.list(folder)) {
      const path = folder === '.' ? name : `${folder}/${name}`;
      if (/requirements.*\.txt$/.test(path)) lists[path] = await files.read(path);
    }
  }
  const main = ['requirements.txt', 'requirements/base.txt', 'requirements/common.txt'].find(
    (path) => path in lists,
  );
  const wanted = [...new Set([...(main ? [main] : []), ...forTests(lists)])];
  return wanted.filter((path) => /^\s*[^#\s]/m.test(lists[path] ?? ''));
}
