// The one way from trouble to the chat. All that is decided here is kept in the database, so any
// process may report, and a restart forgets nothing.
import { DAY, SECOND } from '../../core/base/clock.ts';
import { Repeater } from '../../core/base/repeater.ts';
import { Announcer } from './announcer.ts';
import {
  availabilityOf,
  forgetWitnesses,
  noteWitnesses,
  type Availability,
} from './availability.ts';
import type { IncidentsContext } from './context.ts';
import { closeIfQuiet, recordEvents } from './events.ts';
import { isCounted, storedSubject, type Incident, type Subject } from './incident.ts';
import type { KnownEvent } from './known-events.ts';
import type { Finding, Origin, Report } from './report.ts';
import { Restarts } from './restarts.ts';
import type { Source } from './source.ts';
import { confirmed, mend, recordState } from './states.ts';
import { IncidentStore } from './store.ts';

/** How often to look at cards that are behind, and otherwise for what another process has left. */
const BUSY_MS = SECOND;
const IDLE_MS = 5 * SECOND;
const KEEP_MS = 30 * DAY;

export class Incidents {
  readonly announcer: Announcer;
  readonly restarts: Restarts;

  readonly #context: IncidentsContext;
  readonly #sources = new Map<string, Source>();
  readonly #store: IncidentStore;
  readonly #repeater: Repeater;

  constructor(context: IncidentsContext) {
    this.#context = context;
    this.#store = new IncidentStore(context.database, context.workspace.masker);
    this.restarts = new Restarts(context);
    this.announcer = new Announcer(context, this.#store, this.#sources);
    this.#repeater = new Repeater(context, 'Tending incidents', (one) => this.#tend(one), IDLE_MS);
  }

  register(...sources: Source[]): void {
    for (const source of sources) this.#sources.set(source.name, source);
  }

  /** The sources that a watch calls, in the order of their registration. */
  polledSources(): Source[] {
    return [...this.#sources.values()].filter((source) => source.check);
  }

  /**
   * Takes an event or a state, and joins a transaction that the caller has open. Events that are
   * reported in one call can share a summary.
   */
  report(reports: Report | Report[]): void {
    this.#change((now) => this.#record([reports].flat(), now));
  }

  /**
   * Takes all that one look at a subject has found, by source, and ends the incidents of just those
   * sources that it shows to be over. Returns whether a failure waits for a second look.
   */
  reportRound(subject: Subject, found: Map<string, Finding[]>): boolean {
    return this.#change((now) => {
      const open = this.open(subject);
      for (const incident of open) {
        const findings = found.get(incident.source);
        if (!findings || findings.some(({ key }) => key === incident.key)) continue;

        const { listsOnlyTrouble } = this.sourceNamed(incident.source);
        if (isCounted(incident)) closeIfQuiet(this.#store, incident, now);
        else if (listsOnlyTrouble) mend(this.#store, incident, now);
        else this.#store.close(incident, { unwatched: true });
      }

      const all = [...found].flatMap(([source, its]) =>
        its.map((one) => ({ ...one, subject, source })),
      );
      forgetWitnesses(this.#context.database, subject, found);
      const reports = confirmed(this.#context.database, { subject, open }, all, now);
      this.#record(reports, now);
      return reports.length < all.length;
    });
  }

  /** Closes a source's incidents, or one of them, with no claim that the trouble is over. */
  abandon(subject: Subject, source: string, key?: string): void {
    this.#change(() => {
      if (!key) forgetWitnesses(this.#context.database, subject, new Map([[source, []]]));
      const ended = this.open(subject, source).filter((one) => one.key === (key ?? one.key));
      for (const incident of ended) this.#store.close(incident, { unwatched: true });
    });
  }

  /** A time of 0 ends the mute. The caller posts the card. */
  mute(id: number, until: number): Incident {
    return this.#change((now) => {
      const incident = { ...(this.get(id) as Incident), mutedUntil: until };
      this.#store.save(incident);
      this.#store.markShown(id, now);
      return incident;
    });
  }

  get(id: number): Incident | undefined {
    return this.#store.get(id);
  }

  /** Newest first. */
  open(subject?: Subject, source?: string): Incident[] {
    return this.#store.open(subject).filter((incident) => !source || incident.source === source);
  }

  /** Whether a project's app is up or down, and since when. */
  availability(project: string): Availability {
    const { database, machines, projects } = this.#context;
    const machine = machines.of(projects.get(project)).id;
    const open = [...this.open({ project }), ...this.open({ machine })];
    return availabilityOf(database, project, open);
  }

  /** Newest first, open or not. */
  muted(): Incident[] {
    return this.#store.muted(this.#context.clock.now());
  }

  /** The kinds of event that a source has reported, each with the data of its last report. */
  knownEvents<Data>(origin: Origin): KnownEvent<Data>[] {
    return this.#store.known.all(origin) as KnownEvent<Data>[];
  }

  /**
   * Whether the incident's trouble has shown itself after `time`, in this incident or a later one.
   * Undefined when nobody has been looking, because the project is not watched.
   */
  seenSince(id: number, time: number): boolean | undefined {
    const incident = this.get(id);
    if (!incident) return undefined;

    const latest = this.#store.latest(incident, incident.key) ?? incident;
    const seen = isCounted(incident)
      ? this.#store.known.seenSince(incident, time)
      : latest.state === 'open';
    if (seen || latest.lastSeenAt > time) return true;

    const { project = '' } = incident.subject;
    const isPolled = Boolean(this.sourceNamed(incident.source).check);
    return !isPolled || this.#context.projects.find(project)?.watch ? false : undefined;
  }

  start(): void {
    this.#repeater.start();
  }

  async stop(): Promise<void> {
    await this.#repeater.stop();
    await this.announcer.idle();
  }

  prune(now: number): void {
    this.#store.prune(now - KEEP_MS, now);
  }

  /** A source that this version does not know has the usual wording, and counts as pushed. */
  sourceNamed(name: string): Source {
    return this.#sources.get(name) ?? { name };
  }

  /** Makes a change and posts its cards, all or nothing. A card that has to wait goes out later. */
  #change<T>(work: (now: number) => T): T {
    return this.#context.database.transaction(() => {
      const result = work(this.#context.clock.now());
      if (this.announcer.postDue().length > 0) this.#repeater.wake();
      return result;
    });
  }

  #record(reports: Report[], now: number): void {
    noteWitnesses(this.#context.database, reports, now);
    const masked = reports
      .filter((report) => !this.restarts.excuses(report))
      .map((report) => this.#masked(report));
    const events = masked.filter((report) => report.state === undefined);
    const originOf = ({ subject, source }: Origin): string => `${storedSubject(subject)} ${source}`;

    for (const same of Map.groupBy(events, originOf).values()) {
      recordEvents(this.#store, same, this.sourceNamed((same[0] as Origin).source), now);
    }
    for (const report of masked) {
      if (report.state) recordState(this.#store, report, this.sourceNamed(report.source), now);
    }
  }

  #masked(report: Report): Report {
    if (!('title' in report)) return report;
    const { title, sample = '', place = '' } = report;
    const { masker } = this.#context.workspace;
    return { ...report, ...masker.value({ title, sample, place }, 'output') };
  }

  #tend(signal: AbortSignal): number {
    this.#endOverdue();
    const behind = this.announcer.postDue();
    this.announcer.lookUpCommits(behind, signal);
    return behind.length > 0 ? BUSY_MS : IDLE_MS;
  }

  /** A pushed source has no rounds, so what only time can end is ended here. */
  #endOverdue(): void {
    const { projects } = this.#context;
    const pushed = (): Incident[] =>
      this.open().filter(({ source }) => !this.sourceNamed(source).check);
    if (pushed().length === 0) return;

    this.#context.database.transaction(() => {
      const now = this.#context.clock.now();
      for (const incident of pushed()) {
        const { subject, details } = incident;
        const isRemoved = subject.project !== undefined && !projects.find(subject.project);
        if (isRemoved) this.#store.close(incident, { unwatched: true });
        else if (isCounted(incident)) closeIfQuiet(this.#store, incident, now);
        else if (details.wellSince !== undefined) mend(this.#store, incident, now);
      }
    });
  }
}
