import { globSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { PACKAGE_ROOT, runProcess } from '../../../habitat/internal.ts';
import { Installation } from '../driver/installation.ts';
import { expectEach, expectNone, expectShape, expectText } from '../expect.ts';
import { IS_CHECKOUT, requireBridgeServer, requireProgram, requireSandbox } from '../machine.ts';
import { folderOfDependency, readManifest } from '../manifest.ts';
import type { Suite } from '../suite.ts';

const REINSTALL = 'Install Jeeves again. In a checkout, run `npm run build`.';

export async function run(suite: Suite): Promise<void> {
  await suite.check(
    'Node has SQLite with full-text search, and every time zone',
    () => {
      const database = new DatabaseSync(':memory:');
      database.exec('CREATE VIRTUAL TABLE words USING fts5(text)');
      database.close();
      expectText(new Date(0).toLocaleTimeString('en-GB', { timeZone: 'Asia/Kolkata' }), '05:30');
      return `Node ${process.versions.node}, SQLite ${process.versions.sqlite}`;
    },
    'Use an official build of Node 24 or later.',
  );

  await suite.check(
    'git runs',
    async () => {
      const { stdout } = await runProcess('git', ['--version'], { env: suite.env });
      expectText(stdout, /^git version \d/);
      return stdout.trim();
    },
    'Install git.',
  );

  await suite.check('ripgrep runs', () =>
    requireProgram(suite, 'rg', 'Install ripgrep. Until then Jeeves uses the copy that it brings.'),
  );

  await suite.check(
    'the bridge server runs',
    async () => {
      const server = requireBridgeServer();
      const { stdout, stderr } = await runProcess(server, ['--help'], { env: {} });
      expectText(stdout + stderr, 'port');
    },
    REINSTALL,
  );

  await suite.check('bubblewrap makes a sandbox', async () => {
    await requireSandbox(suite);
    return requireProgram(suite, 'bwrap', 'Install bubblewrap.');
  });

  await suite.check(
    'every dependency is installed',
    () => {
      const names = Object.keys(readManifest().dependencies);
      expectEach('Missing', names, folderOfDependency);
      return `${names.length} packages`;
    },
    REINSTALL,
  );

  await suite.check(
    'both bins run this version, and it is not a stale build',
    async () => {
      const { version } = readManifest();
      for (const bin of ['jeeves', 'habitat'] as const) {
        expectShape(await new Installation(suite, { bin }).run(['--version']), `${version}\n`);
      }
      expectNone('Changed since the build', sourcesNewerThanBuild());
      return `${version} in ${PACKAGE_ROOT}`;
    },
    REINSTALL,
  );
}

function sourcesNewerThanBuild(): string[] {
  if (!IS_CHECKOUT) return [];

  const modifiedAt = (path: string): number => statSync(join(PACKAGE_ROOT, path)).mtimeMs;
  const builtAt = modifiedAt('dist/main.js');
  const sources = globSync('{bot,habitat}/**/*.ts', { cwd: PACKAGE_ROOT });
  return sources.filter((path) => modifiedAt(path) > builtAt);
}
