// What a project's sandbox needs beyond its commit, and the files from which that is worked out.
import * as z from 'zod';

/** A leading letter or digit keeps a name from being read as an option. */
const aptPackage = z.string().regex(/^[a-z0-9][a-z0-9+.:=~-]{0,200}$/, 'use a Debian package name');

const skillRepoSchema = z.object({
  name: z.string().regex(/^\w[\w.-]{0,63}$/, 'use letters, digits and . _ -'),
  gitRepo: z.string().regex(/^[^-\s]\S*$/, 'use a git URL or owner/name'),
  /** Default: `/opt/<name>`. */
  containerPath: z
    .string()
    .regex(/^(\/\w[\w.-]*){2,}$/, 'use an absolute path such as /opt/name')
    .optional(),
  aptPackages: z.array(aptPackage).optional(),
});

export const provisioningSchema = z.object({
  baseImage: z.string().min(1).optional(),
  aptPackages: z.array(aptPackage).max(200).optional(),
  /** Run in order in /workspace, on the owner's commit, with the network and without secrets. */
  setupCommands: z.array(z.string().min(1)).max(50).optional(),
  /** Run after those without the network, to fill a compiler's cache. They may fail. */
  warmUpCommands: z.array(z.string().min(1)).max(50).optional(),
  skillRepos: z.array(skillRepoSchema).max(50).optional(),
  detectedTools: z.array(z.string()).optional(),
  projectType: z.string().optional(),
  analyzedAt: z.string().optional(),
});

export type Provisioning = z.infer<typeof provisioningSchema>;

export function aptPackagesOf({ aptPackages = [], skillRepos = [] }: Provisioning): string[] {
  const ofSkills = skillRepos.flatMap((repo) => repo.aptPackages ?? []);
  return [...new Set([...aptPackages, ...ofSkills])].sort();
}

/** Files that say what a project needs. */
export const MANIFEST =
  /^(package\.json|pnpm-workspace\.yaml|.*requirements.*\.txt|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|work)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|mix\.exs|deno\.json|\.nvmrc|\.(node|python|ruby)-version|\.tool-versions)$/;

const LOCKFILE =
  /^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|(yarn|bun|uv|poetry|Pipfile|Cargo|Gemfile|composer)\.lock)$/;

/** Files that an install reads besides those: its settings, its patches, and included lists. */
const INSTALL_INPUT =
  /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|constraints[^/]*\.txt|requirements\/[^/]+\.txt|patches\/[^/]+\.patch|rust-toolchain(\.toml)?)$/;

/** Whether a change to this file calls for the setup commands to run again. */
export function affectsSetup(path: string, setupCommands: string[]): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const isNamed = setupCommands.some((command) => command.includes(path));
  return isNamed || MANIFEST.test(name) || LOCKFILE.test(name) || INSTALL_INPUT.test(path);
}
