import type { Clock } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { Database } from '../../core/store/database.ts';

/**
 * - `working`: queued or under way.
 * - `ready`: it has a commit, and waits for the owner.
 * - `unchanged`, `failed`, `cancelled`: it ended without a commit. A reply starts it again.
 */
export type TaskState =
  'working' | 'ready' | 'unchanged' | 'failed' | 'cancelled' | 'pushing' | 'pushed' | 'discarded';

export interface TestRun {
  commit: string;
  command: string;
  /** Stands for the provisioning of its sandbox. */
  setup: string;
  exitCode: number;
  timedOut: boolean;
  /** Set when the sandbox's memory cap ended it. */
  outOfMemory?: true;
  /** The end of what it printed. */
  output: string;
}

export interface ChangedFile {
  path: string;
  status: 'added' | 'changed' | 'removed';
  added: number;
  removed: number;
}

/** The owner's commits under a fix that the remote does not have. */
export interface Unpushed {
  /** The newest commit that the remote does have, if any. */
  since?: string;
  count: number;
  /** The short ids and subjects of the newest few. */
  newest: string[];
  /** Set when the fix cannot do without them. Otherwise they stay home. */
  areNeeded: boolean;
  /** Markdown lines on what keeps them from going along. */
  obstacles: string[];
}

/** The commit that a push would publish, as the host's own git sees it. */
export interface Change {
  commit: string;
  /** The round that made it. */
  round: number;
  /** The model's files, as a commit on the task's base. Default: `commit`. */
  work?: string;
  /** The owner's commit that it stands on. Default: the task's base. */
  onto?: string;
  /** The remote's branch that it is meant for. */
  target?: string;
  /** Against `onto`, over all rounds. */
  files: ChangedFile[];
  /** Markdown lines on what keeps it from being pushed, and on what the owner should check. */
  obstacles?: string[];
  doubts?: string[];
  unpushed?: Unpushed;
  /** Markdown on why the remote could not be asked what it has. */
  unasked?: string;
}

/** `ownersCommits` is how many of their own commits the owner has agreed to push with it. */
export function mayPush({ obstacles, unpushed }: Change, ownersCommits = 0): boolean {
  if (obstacles?.length) return false;
  return (
    !unpushed?.areNeeded || (unpushed.obstacles.length === 0 && unpushed.count <= ownersCommits)
  );
}

export interface Task {
  id: number;
  /** Names the request that began it. */
  key: string;
  projectId: string;
  state: TaskState;
  updatedAt: number;
  createdAt: number;
  conversation: string;
  goal: string;
  branch: string;
  incidentId?: number;
  /** Counts from 1. Each revision is one more round. */
  round: number;
  /** What this round was asked to do differently. */
  revision?: string;
  /** Names the last thing that was asked of it. */
  request?: string;
  /** The live checkout's commit when the work began. */
  base?: { commit: string; branch?: string };
  before?: TestRun;
  after?: TestRun;
  change?: Change;
  /** What a working task is doing now. */
  stage?: string;
  /** The last round in which the model had to be nudged. */
  nudged?: number;
  /** The last round in which the model had its chance to clear the obstacles to a push. */
  mended?: number;
  /** The model's last word, and the round that it ended. */
  account?: { text: string; round: number; finished: boolean };
  /** Markdown on why the last round, or push, came to nothing. */
  problem?: string;
  /** Set before git runs for a tap on Push, so that it never runs twice for one. */
  pushStarted?: boolean;
  push?: { commit: string; at: number; pullRequest?: string };
  /** Markdown lines on the checks of its commit. */
  checks?: string[];
  /** When the fix was first seen in the live checkout. */
  liveAt?: number;
  /** What became of the incident's pattern after that. */
  aftermath?: 'stopped' | 'continues' | 'unknown';
  /** Set once its sandbox has been deleted. */
  cleared?: boolean;
}

type Details = Omit<Task, 'id' | 'key' | 'projectId' | 'state' | 'updatedAt'>;

export type TaskChanges = Partial<Details & Pick<Task, 'state'>>;

interface Row {
  id: number;
  key: string;
  project: string;
  state: TaskState;
  details: string;
  updated_at: number;
}

export function taskNotFound(id: number): JeevesError {
  return new JeevesError('TASK_NOT_FOUND', `There is no fix ${id}. See /tasks.`, {
    offers: ['/tasks'],
  });
}

/** The table of fix tasks. */
export class Tasks {
  readonly #clock: Clock;
  readonly #database: Database;

  constructor({ clock, database }: { clock: Clock; database: Database }) {
    this.#clock = clock;
    this.#database = database;
  }

  /** `key` names the request, so that one which runs again finds its task with `withKey`. */
  create(key: string, projectId: string, details: (id: number) => Details): Task {
    return this.#database.transaction(() => {
      const { id } = this.#database.run(
        `INSERT INTO tasks (key, project, state, details, updated_at) VALUES (?, ?, 'working', '{}', 0)`,
        key,
        projectId,
      );
      return this.update(id, details(id));
    });
  }

  any(): boolean {
    return Boolean(this.#database.get('SELECT 1 FROM tasks LIMIT 1'));
  }

  withKey(key: string): Task | undefined {
    return this.#select('key = ?', key)[0];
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
  list({ projectId }: { projectId?: string } = {}): Task[] {
    return projectId === undefined ? this.#select('TRUE') : this.#select('project = ?', projectId);
  }

  /** Sets the given fields, and removes those that are given as undefined. */
  update(id: number, changes: TaskChanges, { flush = false } = {}): Task {
    const write = (): Task => {
      const task = { ...this.get(id), ...changes, updatedAt: this.#clock.now() };
      const { id: _id, key: _key, projectId: _projectId, state, updatedAt, ...details } = task;
      this.#database.run(
        'UPDATE tasks SET state = ?, details = ?, updated_at = ? WHERE id = ?',
        state,
        JSON.stringify(details),
        updatedAt,
        id,
      );
      return task;
    };
    return this.#database.transaction(write, { flush });
  }

  remove(id: number): void {
    this.#database.run('DELETE FROM tasks WHERE id = ?', id);
  }

  #select(filter: string, ...values: (string | number)[]): Task[] {
    return this.#database
      .all<Row>(`SELECT * FROM tasks WHERE ${filter} ORDER BY id DESC`, ...values)
      .map((row) => ({
        ...(JSON.parse(row.details) as Details),
        id: row.id,
        key: row.key,
        projectId: row.project,
        state: row.state,
        updatedAt: row.updated_at,
      }));
  }
}
