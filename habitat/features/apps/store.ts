import type { Database } from '../../core/store/database.ts';
import { keyOf, type AppId } from '../../machines/apps/app.ts';
import type { AppState } from './state.ts';

type States = Record<string, AppState>;

/** The last state of each app. It is stored, so that what happens while Jeeves is stopped is told too. */
export class AppStore {
  readonly #database: Database;
  /** Why the last look at an app failed. A failing disk may be the reason, so this is not stored. */
  readonly #problems = new Map<string, string>();

  constructor(database: Database) {
    this.#database = database;
  }

  get(project: string, app: AppId): AppState | undefined {
    return this.#all(project)[keyOf(app)];
  }

  keys(project: string): string[] {
    return Object.keys(this.#all(project));
  }

  save(project: string, app: AppId, state: AppState): void {
    this.#problems.delete(`${project} ${keyOf(app)}`);
    const all = this.#all(project);
    if (JSON.stringify(all[keyOf(app)]) === JSON.stringify(state)) return;
    this.#database.saveSetting(`apps:${project}`, { ...all, [keyOf(app)]: state });
  }

  forget(project: string): void {
    this.#database.saveSetting(`apps:${project}`, undefined);
  }

  noteProblem(project: string, app: AppId, problem: string): void {
    this.#problems.set(`${project} ${keyOf(app)}`, problem);
  }

  problemOf(project: string, app: AppId): string | undefined {
    return this.#problems.get(`${project} ${keyOf(app)}`);
  }

  #all(project: string): States {
    return this.#database.setting<States>(`apps:${project}`) ?? {};
  }
}
