// Real package managers in a real sandbox, against the registries that this machine is set up with.
// They download, so they run only with JEEVES_TEST_INSTALL=1, which .ci/run sets.
import { describe, expect, it, onTestFinished } from 'vitest';
import { MINUTE } from '../../habitat/core/base/clock.ts';
import { removeFolder } from '../../habitat/sandbox/folders.ts';
import { createProject, succeeds } from './support.ts';

const NODE = {
  files: { 'package.json': '{"dependencies": {"is-number": "7.0.0"}}' },
  use: `node -p "require('is-number')(42) && 42"`,
};

const MANAGERS = [
  { name: 'npm', needs: ['npm', '--version'], ...NODE, install: 'npm install' },
  { name: 'pnpm', needs: ['npm', '--version'], ...NODE, install: 'npx --yes pnpm@10 install' },
  {
    name: 'pip',
    needs: ['python3', '-m', 'ensurepip', '--version'],
    files: { 'requirements.txt': 'six==1.16.0' },
    install: 'python3 -m venv .venv && .venv/bin/pip install -r requirements.txt',
    use: `.venv/bin/python -c 'import six; six.print_(42)'`,
  },
  {
    name: 'Go',
    needs: ['go', 'version'],
    files: {
      'go.mod': 'module app\ngo 1.19\nrequire github.com/google/uuid v1.6.0\n',
      'go.sum':
        'github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=\n' +
        'github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=\n',
    },
    install: 'go mod download',
    use: 'go list github.com/google/uuid >/dev/null && echo 42',
  },
  {
    name: 'cargo',
    needs: ['cargo', '--version'],
    files: {
      'Cargo.toml': '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nitoa = "=1.0.11"\n',
      'src/main.rs': 'fn main() { println!("{}", itoa::Buffer::new().format(42)); }',
    },
    install: 'cargo fetch',
    use: 'cargo run -q --offline',
  },
];

describe.runIf(process.env.JEEVES_TEST_INSTALL)("through a sandbox's proxy", () => {
  for (const { name, needs, files, install, use } of MANAGERS) {
    it.runIf(succeeds(needs[0], ...needs.slice(1)))(
      `${name} installs a package, which then works without the network`,
      async () => {
        const entry = { bridgeProvisioning: { setupCommands: [install] } };
        const { jeeves, output } = await createProject({ files, entry, env: process.env });
        // Go's cache is read-only.
        onTestFinished(() => removeFolder(`${jeeves.workDir}/state/sandboxes`));
        expect(await output(use)).toBe('42');
      },
      5 * MINUTE,
    );
  }
});
