// Go and cargo. Both build the tests once in the image, so that each later run compiles only the
// project's own code.
import type { Ecosystem } from './ecosystem.ts';

export const go: Ecosystem = {
  tools: /\b(go|gotestsum|ginkgo)\b/,
  testCommands: async (files) =>
    (await files.list('.')).includes('go.mod') ? ['go test ./...'] : [],

  async install(files, testCommand) {
    const names = await files.list('.');
    if (!names.includes('go.mod') && !names.includes('go.work')) return undefined;
    const module = await files.read('go.mod');
    const fetches =
      names.includes('go.work') ||
      (/^(require|toolchain)\b/m.test(module) && !names.includes('vendor'));
    const race = /\s-race\b/.test(testCommand) ? ' -race' : '';
    return {
      words: 'the Go modules in go.mod',
      setupCommands: fetches ? ['go mod download'] : [],
      // With -exec, the tests are built and `true` runs in their place.
      warmUpCommands: [`go test${race} -exec true ./...`],
      toolchain: { probe: 'command -v go', aptPackage: 'golang-go' },
    };
  },
};

export const cargo: Ecosystem = {
  tools: /\bcargo\b/,
  testCommands: async (files) =>
    (await files.list('.')).includes('Cargo.toml') ? ['cargo test'] : [],

  async install(files) {
    const names = await files.list('.');
    if (!names.includes('Cargo.toml')) return undefined;
    const fetches = /dependencies|\[workspace\]/.test(await files.read('Cargo.toml'));
    return {
      words: `the crates in ${names.includes('Cargo.lock') ? 'Cargo.lock' : 'Cargo.toml'}`,
      setupCommands: fetches ? ['cargo fetch'] : [],
      warmUpCommands: fetches ? ['cargo test --no-run'] : [],
      toolchain: { probe: 'command -v cargo', aptPackage: 'cargo' },
    };
  },
};
