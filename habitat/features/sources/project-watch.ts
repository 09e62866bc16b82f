import { SECOND } from '../../core/base/clock.ts';
import type { Project } from '../../core/workspace/config.ts';
import { Absences } from '../incidents/absences.ts';
import { runChecks } from './checks.ts';
import { CommandFollower } from './command-follower.ts';
import type { WatchServices } from './context.ts';
import { FileFollower } from './file-follower.ts';
import { Incidents } from '../incidents/incidents.ts';
import { LogWatch } from './log-watch.ts';
import { registerWatch } from './register.ts';
import { Triage } from '../incidents/triage.ts';

const CHECK_EVERY_MS = 30 * SECOND;
const CONFIRM_AFTER_MS = 10 * SECOND;

/** Everything that is watched in one project. Its parts run side by side, so a slow one holds up no other. */
export class ProjectWatch {
  readonly project: Project;

  readonly #services: WatchServices;
  readonly #logs: LogWatch[];
  readonly #absences: Absences;
  readonly #watchedSince: number;
  readonly #stopped = new AbortController();
  readonly #busy = new Set<object>();
  /** The logs that have yet to be looked at, and so cannot be called stale or well. */
  readonly #unseen: Set<LogWatch>;
  #checkAt = 0;

  constructor(services: WatchServices, project: Project) {
    const { clock, database, logger, logSources: sources } = services;
    this.project = project;
    this.#services = services;
    this.#watchedSince = registerWatch(database, project.id, clock.now());
    this.#absences = new Absences(new Incidents(database), project.id);

    this.#logs = [
      new LogWatch(
        services,
        project,
        (cursors) => new FileFollower(project, sources, cursors, logger),
      ),
      new LogWatch(services, project, (cursors) => new CommandFollower(project, sources, cursors)),
    ];
    this.#unseen = new Set(this.#logs);
  }

  /** Starts what is due, and returns it. */
  tick(now: number): Promise<void>[] {
    const started = this.lookAtLogs(now);
    if (now >= this.#checkAt && this.#unseen.size === 0 && !this.#busy.has(this.#absences)) {
      started.push(this.#run(this.#absences, () => this.#check(now)));
    }
    return started;
  }

  lookAtLogs(now: number): Promise<void>[] {
    const started: Promise<void>[] = [];
    for (const log of this.#logs) {
      if (this.#busy.has(log)) continue;
      if (log.isDue(now)) started.push(this.#run(log, () => this.#look(log)));
      else this.#unseen.delete(log);
    }
    return started;
  }

  /** Work that is under way records nothing after this. */
  stop(): void {
    this.#stopped.abort();
  }

  async #look(log: LogWatch): Promise<void> {
    await log.look(this.#stopped.signal);
    this.#unseen.delete(log);
  }

  async #check(startedAt: number): Promise<void> {
    const { clock, database, workspace } = this.#services;
    const { signal } = this.#stopped;
    this.#checkAt = startedAt + CHECK_EVERY_MS;

    const written = this.#logs.flatMap(({ lastWrittenAt }) => lastWrittenAt ?? []);
    const logs = {
      watchedSince: this.#watchedSince,
      lastWrittenAt: written.length > 0 ? Math.max(...written) : undefined,
      problems: new Map(this.#logs.flatMap(({ problems }) => [...problems])),
    };
    const findings = await runChecks(this.#services, this.project, logs, signal);
    if (signal.aborted) return;

    const now = clock.now();
    const isBlind =
      Boolean(this.project.remote) &&
      findings.some(({ kind, trouble }) => kind === 'bridge' && trouble);
    const masked = findings.map((finding) =>
      finding.trouble ? workspace.masker.value(finding, 'output') : finding,
    );
    database.transaction(() => {
      this.#absences.record(masked, now, isBlind);
      if (!isBlind) new Triage(database, this.project.id).closeQuiet(now);
    });
    if (this.#absences.hasSuspects) this.#checkAt = now + CONFIRM_AFTER_MS;
  }

  async #run(part: object, work: () => Promise<void>): Promise<void> {
    this.#busy.add(part);
    try {
      await work();
    } finally {
      this.#busy.delete(part);
    }
  }
}
