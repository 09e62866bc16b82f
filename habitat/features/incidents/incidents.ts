import type { Database } from '../../core/store/database.ts';
import type { Incident } from './incident.ts';
import { KnownEvents } from './known-events.ts';
import { IncidentStore } from './store.ts';

/** For callers that have yet to take `services.incidents`. */
export class Incidents {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(id: number): (Incident & { projectId?: string }) | undefined {
    const incident = new IncidentStore(this.#database).get(id);
    return incident && { ...incident, projectId: incident.subject.project };
  }

  seenSince(id: number, time: number): boolean | undefined {
    const incident = this.get(id);
    return incident && new KnownEvents(this.#database).seenSince(incident, time);
  }
}
