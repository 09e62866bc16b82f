import { JeevesError } from '../../core/base/errors.ts';
import type { Services } from '../services.ts';
import type { Task } from './task.ts';

type Row = Pick<Task, 'id' | 'key' | 'projectId' | 'state' | 'updatedAt'> & { details: string };

export function taskNotFound(id: number): JeevesError {
  const message = `There is no fix ${id}. See /tasks.`;
  return new JeevesError('TASK_NOT_FOUND', message, { offers: ['/tasks'] });
}

/** The table of fix tasks. */
export class Tasks {
  readonly #services: Pick<Services, 'clock' | 'database'>;

  constructor(services: Pick<Services, 'clock' | 'database'>) {
    this.#services = services;
  }

  /** Takes the next number. The caller saves the task in the same transaction. */
  reserve(key: string, projectId: string): number {
    const sql = `INSERT INTO tasks (key, project, state, details, updated_at)
      VALUES (?, ?, 'working', '{}', 0)`;
    return this.#services.database.run(sql, key, projectId).id;
  }

  find(id: number): Task | undefined {
    return this.#select('id = ?', id)[0];
  }

  get(id: number): Task {
    const task = this.find(id);
    if (!task) throw taskNotFound(id);
    return task;
  }

  /** Newest first. */
  list(projectId?: string): Task[] {
    return projectId === undefined ? this.#select('TRUE') : this.#select('project = ?', projectId);
  }

  /** The projects with a pushed fix that has not been seen live. */
  projectsWithPushed(): Set<string> {
    const sql = `SELECT project FROM tasks WHERE state = 'pushed' AND details -> '$.push.live' IS NULL`;
    return new Set(this.#services.database.all<{ project: string }>(sql).map((row) => row.project));
  }

  /** Writes the whole task, so the caller reads it in the same transaction. */
  save(task: Task): void {
    const { id, key: _key, projectId: _projectId, updatedAt: _updatedAt, state, ...details } = task;
    const { clock, database } = this.#services;
    const sql = 'UPDATE tasks SET state = ?, details = ?, updated_at = ? WHERE id = ?';
    database.run(sql, state, JSON.stringify(details), clock.now(), id);
  }

  remove(id: number): void {
    this.#services.database.run('DELETE FROM tasks WHERE id = ?', id);
  }

  #select(filter: string, ...values: (string | number)[]): Task[] {
    const sql = `SELECT id, key, project AS projectId, state, updated_at AS updatedAt, details
      FROM tasks WHERE ${filter} ORDER BY id DESC`;
    return this.#services.database
      .all<Row>(sql, ...values)
      .map(({ details, ...columns }) => ({ ...JSON.parse(details), ...columns }) as Task);
  }
}
