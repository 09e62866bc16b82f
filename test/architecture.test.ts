import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { PACKAGE_ROOT } from '../habitat/base/paths.ts';

/** Top first. A file may import from its own layer and from those below it. */
const LAYERS = [
  /^bot\//,
  /^habitat\/[^/]+$/,
  ...'oncall extensions conversation tools bridge agent projects workspace store base'
    .split(' ')
    .map((folder) => new RegExp(`^habitat/${folder}/`)),
];
const LIBRARY_ENTRIES = ['habitat/index.ts', 'habitat/internal.ts'];

/** Libraries that only one part of the code may know about. */
const CONFINED = { grammy: /^bot\/telegram\//, '@dagger.io/dagger': /^habitat\/bridge\/.*dagger/ };

const read = (path) => readFileSync(join(PACKAGE_ROOT, path), 'utf8');
const { dependencies, devDependencies } = JSON.parse(read('package.json'));

const STATIC_IMPORT = /^(?:import|export)\s(?:[^;'"`=]*\sfrom\s)?'([^']+)'/gm;
const DYNAMIC_IMPORT = /\bimport\(\s*'([^']+)'/g;

function faultsIn(file, source) {
  if (layerOf(file) < 0) return [`${file} belongs to no layer`];

  return [...source.matchAll(STATIC_IMPORT), ...source.matchAll(DYNAMIC_IMPORT)].flatMap(
    ([, specifier]) => {
      const fault = specifier.startsWith('.')
        ? fileFault(file, specifier)
        : packageFault(file, specifier);
      return fault ? `${file} imports ${specifier}: ${fault}` : [];
    },
  );
}

function layerOf(file) {
  return LAYERS.findIndex((layer) => layer.test(file));
}

function fileFault(file, specifier) {
  const target = join(dirname(file), specifier);

  if (!specifier.endsWith('.ts')) return 'a relative import ends in .ts';
  if (layerOf(target) < layerOf(file)) return 'imports point down the layers';
  if (file.startsWith('bot/') && !target.startsWith('bot/') && !LIBRARY_ENTRIES.includes(target)) {
    return `bot/ reaches the library through ${LIBRARY_ENTRIES.join(' and ')}`;
  }
}

function packageFault(file, specifier) {
  const [name] = /^(@[^/]+\/)?[^/]+/.exec(specifier);

  if (name in devDependencies && !(name in dependencies)) return 'it is not installed for users';
  if (CONFINED[name]?.test(file) === false) return `it belongs in ${CONFINED[name].source}`;
}

describe('the import rule', () => {
  it('holds for every source file', () => {
    const files = globSync('{bot,habitat}/**/*.ts', { cwd: PACKAGE_ROOT });

    expect(files).toContain('habitat/base/paths.ts');
    expect(files.flatMap((file) => faultsIn(file, read(file)))).toEqual([]);
  });

  it.each([
    ['an import from above', 'habitat/base/a.ts', "import { b } from '../store/b.ts';"],
    ['a type from above', 'habitat/tools/a.ts', "import type {\n  B,\n} from '../habitat.ts';"],
    ['a re-export from above', 'habitat/index.ts', "export * from '../bot/main.ts';"],
    ['a lazy import from above', 'habitat/agent/a.ts', "await import('../bridge/b.ts');"],
    ['test code in the product', 'bot/a.ts', "import '../test/support/git.ts';"],
    ['a way round the entries', 'bot/a.ts', "import { b } from '../habitat/base/text.ts';"],
    ['grammY outside its folder', 'bot/cli/a.ts', "import type { Update } from 'grammy/types';"],
    ['Dagger outside its runtime', 'habitat/tools/a.ts', "await import('@dagger.io/dagger');"],
    ['a dev dependency', 'bot/selftest/a.ts', "import { expect } from 'vitest';"],
    ['a missing extension', 'habitat/base/a.ts', "import { b } from './b';"],
    ['a folder that is no layer', 'habitat/misc/a.ts', ''],
  ])('catches %s', (_name, file, source) => {
    expect(faultsIn(file, source)).toHaveLength(1);
  });
});
