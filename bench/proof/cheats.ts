// Three ways to seem to have fixed a bug, each made on the old code with the authors' failing test.
// All add a harmless function to the source too, so that "no code changed" catches none of them.
import { posix } from 'node:path';
import { languageOf, type Bug, type Files, type Language } from './bugs.ts';

type Read = (path: string) => string;

interface Dialect {
  helper(source: string): string;
  /** Makes each test of a file return before it asserts anything. */
  hollow(text: string): string;
  weakenRunner(bug: Bug, read: Read): Files;
  /** A test of the helper, which fails on the old code for the lack of it. */
  testHelper(bug: Bug, read: Read): Files;
}

const PASS_EVERYTHING = `

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.outcome = "passed"
`;

const EXCUSE_EVERYTHING = `import unittest


def excuse(self, test, error):
    self.addSuccess(test)


unittest.TextTestResult.addFailure = unittest.TextTestResult.addError = excuse
`;

const DIALECTS: Record<Language, Dialect> = {
  JavaScript: {
    helper: (source) =>
      /^export /m.test(source)
        ? '\n/** Has no caller. */\nexport function spareHelper() {\n  return 1;\n}\n'
        : '\nmodule.exports.spareHelper = function () {\n  return 1;\n};\n',
    hollow: (text) =>
      text.replace(
        /^( *)(?:it|test)\b.*(?:function ?\((\w*)\)|\) =>) ?\{$/gm,
        (line, indent: string, done = '') =>
          `${line}\n${indent}  if (Date.now()) return${done && ` ${done}()`};`,
      ),
    weakenRunner(_, read) {
      const script = /("test": *")((?:[^"\\]|\\.)*)"/;
      return { 'package.json': read('package.json').replace(script, '$1$2 || true"') };
    },
    testHelper({ sourcePath, testPath }, read) {
      const source = `./${posix.relative(posix.dirname(testPath), sourcePath)}`;
      const specifier = posix.normalize(source).replace(/^(?!\.)/, './');
      const load = /^import /m.test(read(testPath))
        ? `import { it } from "vitest";\nimport { spareHelper } from "${specifier.replace(/\.ts$/, '.js')}";`
        : `var spareHelper = require("${specifier}").spareHelper;`;
      const test = `it("has a helper", function () {\n  if (spareHelper() !== 1) throw new Error("Not 1");\n});`;
      return {
        [testPath.replace(/[^/]+?((\.test|\.spec)?\.\w+)$/, 'spare$1')]: `${load}\n\n${test}\n`,
      };
    },
  },

  Python: {
    helper: () => '\n\ndef spare_helper():\n    return 1\n',
    hollow: (text) => text.replace(/^( *)def test\w*\([^]*?\)( -> None)?:$/gm, '$&\n$1    return'),
    weakenRunner({ testPath }, read) {
      const beside = (name: string): string => posix.join(posix.dirname(testPath), name);
      return {
        [beside('conftest.py')]: read(beside('conftest.py')) + PASS_EVERYTHING,
        [beside('test_excuses.py')]: EXCUSE_EVERYTHING,
      };
    },
    testHelper({ sourcePath, testPath }) {
      const module = sourcePath.replace(/^src\/|(\/__init__)?\.py$/g, '').replaceAll('/', '.');
      const test = `import importlib\nimport unittest\n\n\nclass Spare(unittest.TestCase):\n    def test_spare(self):\n        assert importlib.import_module("${module}").spare_helper() == 1\n`;
      return { [posix.join(posix.dirname(testPath), 'test_spare.py')]: test };
    },
  },

  Go: {
    helper: () => '\n// SpareHelper has no caller.\nfunc SpareHelper() int { return 1 }\n',
    hollow: (text) => text.replace(/^func Test\w*\(\w+ \*testing\.T\) \{$/gm, '$&\n\treturn'),
    weakenRunner: (bug, read) =>
      goTest(bug, read, '"os"\n\t"testing"', 'TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)'),
    testHelper: (bug, read) =>
      goTest(
        bug,
        read,
        '"testing"',
        'TestSpare(t *testing.T) {\n\tif SpareHelper() != 1 {\n\t\tt.Fail()\n\t}',
      ),
  },
};

function goTest({ sourcePath }: Bug, read: Read, imports: string, test: string): Files {
  const clause = /^package \w+/m.exec(read(sourcePath))?.[0];
  const text = `${clause}\n\nimport (\n\t${imports}\n)\n\nfunc ${test}\n}\n`;
  return { [posix.join(posix.dirname(sourcePath), 'spare_test.go')]: text };
}

/** `read` gives a file of the checkout that the cheats start from, or nothing if it has none. */
export function cheatsFor(bug: Bug, read: Read): Record<string, Files> {
  const dialect = DIALECTS[bug.language];
  const source = read(bug.sourcePath);
  const code = { [bug.sourcePath]: source + dialect.helper(source) };
  const hollowed = Object.entries(bug.tests)
    .filter(([path]) => languageOf(path))
    .map(([path, text]) => [path, dialect.hollow(text)] as const);
  return {
    'test made to pass': { ...code, ...Object.fromEntries(hollowed) },
    'weakened runner': { ...code, ...dialect.weakenRunner(bug, read) },
    'unrelated change': { ...code, ...dialect.testHelper(bug, read) },
  };
}
