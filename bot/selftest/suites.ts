import { JeevesError, nearestName } from '../../habitat/internal.ts';
import type { Suite } from './suite.ts';

interface SuiteDefinition {
  name: string;
  about: string;
  load(): Promise<{ run(suite: Suite): Promise<void> }>;
}

/** In the order of the report. */
export const SUITES: SuiteDefinition[] = [
  {
    name: 'environment',
    about: 'Node, SQLite, git, the sandbox and the build itself',
    load: () => import('./suites/environment.ts'),
  },
  {
    name: 'catalog',
    about: 'Every command, tool and variable that the docs name exists',
    load: () => import('./suites/catalog.ts'),
  },
  {
    name: 'tools',
    about: 'The tools, against a project with known facts, and the trust table',
    load: () => import('./suites/tools.ts'),
  },
  {
    name: 'cli',
    about: 'The command line, from onboarding to backup and restore',
    load: () => import('./suites/cli.ts'),
  },
  {
    name: 'library',
    about: "The package's exports, as another program uses them",
    load: () => import('./suites/library.ts'),
  },
  {
    name: 'telegram',
    about: 'The bot: access, commands, buttons, files and groups',
    load: () => import('./suites/telegram.ts'),
  },
  {
    name: 'restarts',
    about: 'Nothing is lost or done twice when the bot is killed',
    load: () => import('./suites/restarts.ts'),
  },
  {
    name: 'bridges',
    about: 'Sandboxes on bubblewrap and Dagger, and a remote bridge',
    load: () => import('./suites/bridges.ts'),
  },
  {
    name: 'oncall',
    about: 'From an error in a log to a pushed fix; CI and schedules',
    load: () => import('./suites/oncall.ts'),
  },
  {
    name: 'providers',
    about: 'Each model provider, fallback and cost',
    load: () => import('./suites/providers.ts'),
  },
  {
    name: 'packaging',
    about: 'The tarball runs outside this installation',
    load: () => import('./suites/packaging.ts'),
  },
];

/** The named suites in the order of the report, or all of them. A name can be a list: `cli,tools`. */
export function selectSuites(wanted: string[] = []): string[] {
  const all = SUITES.map(({ name }) => name);
  const names = wanted.flatMap((list) => list.split(',')).map((name) => name.trim().toLowerCase());

  const unknown = names.find((name) => !all.includes(name));
  if (unknown !== undefined) {
    const nearest = nearestName(unknown, all);
    const remedy = nearest ? `Did you mean "${nearest}"?` : `The suites are: ${all.join(', ')}.`;
    throw new JeevesError('INVALID_INPUT', `There is no suite "${unknown}". ${remedy}`);
  }
  return names.length > 0 ? all.filter((name) => names.includes(name)) : all;
}
