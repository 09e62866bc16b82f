import { existsSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { codeOf, JeevesError, messageOf } from '../../core/base/errors.ts';
import type { FileSource } from '../../core/base/file-source.ts';
import { nearestName } from '../../core/base/suggest.ts';
import { findNamed } from '../../core/base/typing.ts';
import type { Project } from '../../core/workspace/config.ts';
import { hideCredentials, repositoryName } from '../../git/url.ts';
import { remarkedOn, type Inventory, type Problem } from '../extensions/index.ts';
import type { Services } from '../services.ts';
import { SkillRepositories } from './repositories.ts';
import { normalName, readSkill, SKILL_FILE, type Skill, type SkillFolder } from './skill.ts';

export type LibraryServices = Pick<Services, 'clock' | 'workspace' | 'projects' | 'machines'>;

/** A folder, a repository or a project that skills are kept in. */
interface Location {
  name: string;
  folders(): Promise<SkillFolder[]>;
}

const OWN_FOLDER = 'skills';
const PROJECT_FOLDER = '.claude/skills';
const REPOSITORY_FOLDERS = ['.', 'skills', PROJECT_FOLDER];
const MOST_SKILLS = 100;
const MOST_ENTRIES = 500;

/** Finds the skills of the orchestrator and of each sub-agent, and follows edits to them. */
export class SkillLibrary {
  readonly repositories: SkillRepositories;
  readonly #services: LibraryServices;
  readonly #inventories = new Map<string | undefined, Inventory<Skill>>();
  readonly #parsed = new Map<string, { stamp: string; skill: Skill }>();

  constructor(services: LibraryServices) {
    this.#services = services;
    this.repositories = new SkillRepositories(services);
  }

  /** What the last `prepare` found. */
  inventory(projectId: string | undefined): Inventory<Skill> {
    return this.#inventories.get(projectId) ?? { loaded: [], problems: [] };
  }

  get(name: string, projectId: string | undefined): Skill {
    const { loaded, problems } = this.inventory(projectId);
    const skill = findNamed(normalName(name), loaded, (known) => known.name);
    if (skill) return skill;

    const names = loaded.map((known) => known.name);
    const nearest = nearestName(name, names);
    const remedy =
      problems.find((problem) => problem.name === name)?.message ??
      (nearest ? `Did you mean "${nearest}"?` : `The skills are: ${names.join(', ') || 'none'}.`);
    throw new JeevesError('SKILL_NOT_FOUND', `There is no skill "${name}". ${remedy}`);
  }

  /** Reads the skills that have changed. At start-up, no repository is fetched. */
  async prepare(projectId: string | undefined, { startingUp = false } = {}): Promise<void> {
    const { projects, workspace } = this.#services;
    const project = projectId ? projects.get(projectId) : undefined;
    const loaded: Skill[] = [];
    const problems: Problem[] = [];
    const report = (name: string, error: unknown): [] => {
      problems.push({ kind: 'skill', name, message: workspace.masker.output(messageOf(error)) });
      return [];
    };

    for (const location of this.#locations(project, startingUp)) {
      const folders = await location.folders().catch((error) => report(location.name, error));
      for (const folder of folders) {
        try {
          const skill = await this.#read(folder);
          if (skill) loaded.push(admit(skill, loaded));
        } catch (error) {
          report(folder.name, error);
        }
      }
    }
    problems.push(...loaded.flatMap(({ name, remarks }) => remarkedOn('skill', name, remarks)));
    this.#inventories.set(projectId, { loaded, problems });
  }

  /** The owner's folders come first, so that a repository cannot take the name of a skill there. */
  #locations(project: Project | undefined, startingUp: boolean): Location[] {
    const { workspace } = this.#services;
    const { skillsDirs, skillsFromGit } = workspace.config.current();
    const names = [OWN_FOLDER, ...skillsDirs];
    const byPath = new Map(names.map((dir) => [workspace.resolvePath(dir), posix.join(dir, '.')]));
    const repositories = new Set([...skillsFromGit, ...(project?.skillsFromGit ?? [])]);

    return [
      ...[...byPath].map(([path, name]) => ({ name, folders: () => this.#inFolder(path, name) })),
      ...[...repositories].map((entry) => ({
        name: hideCredentials(entry),
        folders: async () =>
          startingUp && !this.repositories.has(entry) ? [] : this.#inRepository(entry),
      })),
      ...(project ? [{ name: project.id, folders: () => this.#inProject(project) }] : []),
    ];
  }

  /** Each skill gets a file source of its own, because the owner may link it in from anywhere. */
  async #inFolder(path: string, origin: string): Promise<SkillFolder[]> {
    const { machines } = this.#services;
    if (!existsSync(path)) {
      if (origin === OWN_FOLDER) return [];
      const message = `${path} does not exist. Create it, or take it out of skillsDirs.`;
      throw new JeevesError('FILE_NOT_FOUND', message);
    }

    const source = machines.local.folder(path);
    if (existsSync(join(path, SKILL_FILE))) {
      return [{ source, path: '.', name: basename(path), origin }];
    }
    return (await foldersIn(source, '.', origin)).map((folder) => ({
      ...folder,
      source: machines.local.folder(join(path, folder.path)),
      path: '.',
    }));
  }

  async #inRepository(entry: string): Promise<SkillFolder[]> {
    const root = await this.repositories.open(entry);
    const source = this.#services.machines.local.folder(root);
    const origin = hideCredentials(entry);
    if (existsSync(join(root, SKILL_FILE))) {
      return [{ source, path: '.', name: repositoryName(entry), origin }];
    }

    const all = await Promise.all(
      REPOSITORY_FOLDERS.map((path) => foldersIn(source, path, origin)),
    );
    const found = all.flat().filter(({ path }) => existsSync(join(root, path, SKILL_FILE)));
    if (found.length > 0) return found;
    const message = `It has no ${SKILL_FILE} at its top, in a folder there, or under skills/. Check the URL.`;
    throw new JeevesError('FILE_NOT_FOUND', message);
  }

  async #inProject(project: Project): Promise<SkillFolder[]> {
    return foldersIn(await this.#services.machines.filesOf(project), PROJECT_FOLDER, project.id);
  }

  /** Undefined for a folder that holds no skill. */
  async #read(folder: SkillFolder): Promise<Skill | undefined> {
    const file = await folder.source.stat(posix.join(folder.path, SKILL_FILE));
    if (!file) return refuseMisnamedFile(folder);

    const stamp = `${file.identity}:${file.size}:${file.modifiedAt}`;
    const known = this.#parsed.get(folder.origin);
    const skill = known?.stamp === stamp ? { ...known.skill, folder } : await readSkill(folder);
    this.#parsed.set(folder.origin, { stamp, skill });
    return skill;
  }
}

/** A link to a folder is listed as a file, so every entry is returned. `#read` skips the rest. */
async function foldersIn(
  source: FileSource,
  parent: string,
  origin: string,
): Promise<SkillFolder[]> {
  if (!(await source.stat(parent))?.isDirectory) return [];

  const names = (await source.list(parent)).map(({ name }) => name);
  if (names.length > MOST_ENTRIES) {
    const message = `${origin} has over ${MOST_ENTRIES} entries where skills should be. Keep only skills there.`;
    throw new JeevesError('INVALID_INPUT', message);
  }
  return names
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => {
      const path = posix.join(parent, name);
      return { source, path, name, origin: `${origin.replace(/\/$/, '')}/${path}` };
    });
}

async function refuseMisnamedFile({ source, path, origin }: SkillFolder): Promise<undefined> {
  const entries = await source.list(path).catch((error: unknown) => {
    if (codeOf(error) === 'NOT_A_DIRECTORY') return [];
    throw error;
  });
  const nearMiss = entries.find(({ name }) => /^skills?\.md(\.txt)?$/i.test(name));
  if (!nearMiss) return undefined;
  throw new JeevesError('FILE_NOT_FOUND', `Rename ${origin}/${nearMiss.name} to ${SKILL_FILE}.`);
}

/** Returns the skill, unless its name is taken or there is no room for it. */
function admit(skill: Skill, loaded: Skill[]): Skill {
  const twin = loaded.find(({ name }) => name === skill.name);
  if (twin) {
    const message = `${skill.folder.origin} has the same name as ${twin.folder.origin}. Rename one.`;
    throw new JeevesError('INVALID_INPUT', message);
  }
  if (loaded.length >= MOST_SKILLS) {
    const message = `An agent has at most ${MOST_SKILLS} skills. Remove some.`;
    throw new JeevesError('INVALID_INPUT', message);
  }
  return skill;
}
