/** Files that say what a project needs. */
const MANIFEST =
  /^(package\.json|pnpm-workspace\.yaml|requirements.*\.txt|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.mod|Cargo\.toml|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|mix\.exs|deno\.json|\.nvmrc|\.(node|python|ruby)-version|\.tool-versions)$/;

/** Each lockfile, with the command that installs exactly what it names. */
export const LOCKFILES: Record<string, string> = {
  'package-lock.json': 'npm ci',
  'npm-shrinkwrap.json': 'npm ci',
  'pnpm-lock.yaml': 'npx --yes pnpm install --frozen-lockfile',
  'yarn.lock': 'npx --yes yarn install --frozen-lockfile',
  'bun.lock': 'npx --yes bun install --frozen-lockfile',
  'uv.lock': 'uv sync --frozen',
  'poetry.lock': 'poetry install',
  'Pipfile.lock': 'pipenv sync --dev',
  'go.sum': 'go mod download',
  'Cargo.lock': 'cargo fetch --locked',
  'Gemfile.lock': 'bundle config set --local path vendor/bundle && bundle install',
  'composer.lock': 'composer install',
};

export function isManifest(name: string): boolean {
  return MANIFEST.test(name);
}

/** Whether a change to this file calls for the setup commands to run again. */
export function affectsSetup(path: string, setupCommands: string[]): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const isNamed = setupCommands.some((command) => command.includes(path));
  return isNamed || isManifest(name) || Object.hasOwn(LOCKFILES, name);
}
