/** What an incident or an entry of the timeline is about: a project or a machine, by its id. */
export type Subject = { project: string; machine?: never } | { machine: string; project?: never };

/** A subject as the tables hold it. */
export function storedSubject({ project, machine }: Subject): string {
  return project === undefined ? `machine:${machine}` : `project:${project}`;
}

export function subjectOf(stored: string): Subject {
  const id = stored.slice(stored.indexOf(':') + 1);
  return stored.startsWith('project:') ? { project: id } : { machine: id };
}
