import type { Database } from '../store/database.ts';
import type { Workspace } from '../workspace/workspace.ts';

/**
 * What a model may do without asking again: fetch or clone from a `host`, read the `logs` that
 * match a pattern outside their project, or register or clone a `folder` of this machine.
 */
export type StandingKind = 'host' | 'logs' | 'folder';

export interface StandingApproval {
  /** Never used twice, so that an old button cannot revoke a newer approval. */
  id: number;
  kind: StandingKind;
  subject: string;
}

/** The approvals that outlast the request which they were given for, until they are revoked. */
export class StandingApprovals {
  readonly #database: Database;
  readonly #workspace: Workspace;

  constructor({ database, workspace }: { database: Database; workspace: Workspace }) {
    this.#database = database;
    this.#workspace = workspace;
  }

  /** Oldest first. */
  all(): StandingApproval[] {
    return this.#database.all('SELECT id, kind, subject FROM standing_approvals ORDER BY id');
  }

  subjects(kind: StandingKind): string[] {
    return this.all().flatMap((approval) => (approval.kind === kind ? approval.subject : []));
  }

  /** Whether a tap or `web.allowHosts` allows a host. Only the config opens a private address. */
  allowsHost(host: string): boolean {
    const allowed = [...this.#workspace.config.current().web.allowHosts, ...this.subjects('host')];
    return allowed.some((known) => known.toLowerCase() === host.toLowerCase());
  }

  add(kind: StandingKind, subject: string): void {
    this.#database.run(
      'INSERT OR IGNORE INTO standing_approvals (kind, subject) VALUES (?, ?)',
      kind,
      kind === 'host' ? subject.toLowerCase() : subject,
    );
  }

  revoke(id: number): void {
    this.#database.run('DELETE FROM standing_approvals WHERE id = ?', id);
  }
}
