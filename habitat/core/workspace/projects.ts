import { JeevesError } from '../base/errors.ts';
import { nearestName } from '../base/suggest.ts';
import { findNamed } from '../base/typing.ts';
import { editsBetween } from './config-edits.ts';
import type { Project, Config } from './config.ts';
import type { Workspace } from './workspace.ts';

/** The registry of managed projects, which lives in config.json. */
export class Projects {
  readonly #workspace: Workspace;
  readonly #resolved = new WeakMap<Config, Project[]>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  /** Every project, each local one with an absolute path. The same array until the config changes. */
  list(): Project[] {
    const config = this.#workspace.config.current();
    let projects = this.#resolved.get(config);
    if (!projects) {
      projects = config.agents.map((agent) =>
        agent.machine || agent.remote
          ? agent
          : { ...agent, projectPath: this.#workspace.resolvePath(agent.projectPath) },
      );
      this.#resolved.set(config, projects);
    }
    return projects;
  }

  find(idOrName: string): Project | undefined {
    const project = projectNamed(this.list(), idOrName);
    if (project) this.#workspace.projectSecrets.noteUse(project.projectPath);
    return project;
  }

  get(idOrName: string): Project {
    const project = this.find(idOrName);
    if (!project) throw projectNotFound(idOrName, this.list());
    return project;
  }

  add(project: Project): Project {
    this.#workspace.config.update(({ agents }) => {
      if (agents.some(({ id }) => id.toLowerCase() === project.id.toLowerCase())) {
        const message = `There is already a project with the id "${project.id}". Choose another id.`;
        throw new JeevesError('AGENT_EXISTS', message);
      }
      return [{ path: ['agents', -1], value: project }];
    });
    return this.get(project.id);
  }

  /** Sets the given fields, and removes those that are given as undefined. */
  update(idOrName: string, changes: Partial<Omit<Project, 'id'>>): Project {
    const { id } = this.get(idOrName);
    this.#workspace.config.update(({ agents }) => {
      const index = requireIndex(agents, id);
      return Object.entries(changes).flatMap(([key, value]) =>
        editsBetween(['agents', index, key], agents[index]?.[key as keyof Project], value),
      );
    });
    return this.get(id);
  }

  /** Forgets a project. Its files stay where they are. */
  remove(idOrName: string): Project {
    const project = this.get(idOrName);
    this.#workspace.config.update(({ agents }) => [
      { path: ['agents', requireIndex(agents, project.id)], value: undefined },
    ]);
    return project;
  }
}

export function projectNotFound(idOrName: string, projects: Project[]): JeevesError {
  const ids = projects.map(({ id }) => id);
  const nearest = nearestName(idOrName, ids);
  let remedy = 'Add one with /clone or `jeeves agent add`.';
  if (nearest) remedy = `Did you mean "${nearest}"?`;
  else if (ids.length > 0) remedy = `The projects are: ${ids.join(', ')}.`;
  return new JeevesError('AGENT_NOT_FOUND', `There is no project "${idOrName}". ${remedy}`, {
    offers: ['/clone'],
  });
}

/** An id outranks a name, and case does not count, because phones capitalise words. */
function projectNamed(projects: Project[], idOrName: string): Project | undefined {
  const wanted = idOrName.trim().toLowerCase();
  return (
    projects.find(({ id }) => id.toLowerCase() === wanted) ??
    findNamed(wanted, projects, ({ name }) => name.toLowerCase()) ??
    findNamed(wanted, projects, ({ id }) => id)
  );
}

function requireIndex(projects: Project[], id: string): number {
  const project = projectNamed(projects, id);
  if (!project) throw projectNotFound(id, projects);
  return projects.indexOf(project);
}
