import type { StandingApprovals } from './standing-approvals.ts';

export class AllowedHosts {
  readonly #approvals: StandingApprovals;

  constructor(approvals: StandingApprovals) {
    this.#approvals = approvals;
  }

  has(host: string): boolean {
    return this.#approvals.allowsHost(host);
  }

  add(host: string): void {
    this.#approvals.add('host', host);
  }
}
