// What other features ask about apps: what runs, how it is doing, and how to restart it.
import { Repeater } from '../../core/base/repeater.ts';
import type { Reply } from '../../core/base/reply.ts';
import type { Project } from '../../core/workspace/config.ts';
import { keyOf } from '../../machines/apps/app.ts';
import type { Machine } from '../../machines/machine.ts';
import type { AppServices } from './context.ts';
import { Monitor, ROUND_MS } from './monitor.ts';
import { Newcomers } from './newcomers.ts';
import { emptyText } from './offer-card.ts';
import { offerCard, survey } from './offers.ts';
import { faultOf } from './probes.ts';
import { wayToRestart, type Way } from './restart.ts';
import type { App } from './settings.ts';
import { appSources } from './sources.ts';
import { AppStore } from './store.ts';
import { APP_SOURCE } from './telling.ts';
import { evidenceOf, labelOf, troubleOf } from './words.ts';

export interface AppStatus {
  app: App;
  status: 'running' | 'looping' | 'down' | 'unknown';
  /** One plain sentence, without a full stop. */
  text: string;
  pids: number[];
  /** When it took that status, and when its newest process was first seen. */
  since?: number;
  startedAt?: number;
  /** When it ended without being asked to, in the last five minutes. */
  crashes: number[];
  /** For one that is not running: how it ended, and its last lines. */
  evidence?: string;
  /** Only `lookNow` asks the probe. This is what was wrong with its answer. */
  probeFault?: string;
}

export class Apps {
  readonly #services: AppServices;
  readonly #store: AppStore;
  readonly #monitors = new Map<string, Monitor>();
  readonly #repeaters: Repeater[];
  #followed: { projects?: Project[]; byMachine: [Machine, Project[]][] } = { byMachine: [] };
  #lastFault = '';

  constructor(services: AppServices) {
    this.#services = services;
    this.#store = new AppStore(services.database);
    const newcomers = new Newcomers(services);
    this.#repeaters = [
      new Repeater(services, 'Following apps', () => this.#round()),
      new Repeater(services, 'Looking for apps', () => newcomers.offer().then(() => ROUND_MS)),
    ];
  }

  /** The card with all that runs on a machine, in a project, or anywhere. */
  async offerFor({
    machine,
    project,
  }: { machine?: Machine; project?: Project } = {}): Promise<Reply> {
    const { machines } = this.#services;
    const one = project ? machines.of(project) : machine;
    const all = one ? [one] : machines.list();
    const plan = await survey(this.#services, all, project && [project.id]);
    if (plan.proposals.length > 0) return offerCard(this.#services, plan);
    return {
      text: emptyText(
        plan,
        project ? `in ${project.id}` : `on ${all.map(({ name }) => name).join(' or ')}`,
      ),
    };
  }

  /** As of the last round. It asks no machine, so it knows nothing of a project that is not watched. */
  statesOf(project: Project): AppStatus[] {
    return (project.apps ?? []).map((app) => this.#statusOf(project, app, Boolean(project.watch)));
  }

  /** Looks at the machine now and asks each probe, whether or not the project is watched. */
  async lookNow(project: Project): Promise<AppStatus[]> {
    if (!project.apps?.length) return [];
    const machine = this.#services.machines.of(project);
    await this.#monitorOf(machine).lookNow(machine, project);

    return Promise.all(
      project.apps.map(async (app) => {
        const status = this.#statusOf(project, app, true);
        const isWorthAsking = app.probe && status.status === 'running';
        return isWorthAsking
          ? { ...status, probeFault: await faultOf(machine.processes, app.probe as string) }
          : status;
      }),
    );
  }

  /** What restarts all of a project, each command once. Undefined unless that is known for every app. */
  restartOf(project: Project): Way[] | undefined {
    if (project.commands?.restart) return [{ command: project.commands.restart }];
    const ways = (project.apps ?? []).map((app) => wayToRestart(project, app));
    return ways.length > 0 && ways.every((way) => way !== undefined) ? ways : undefined;
  }

  register(): void {
    this.#services.incidents.register(...appSources(this.#services, this.#store));
  }

  start(): void {
    for (const repeater of this.#repeaters) repeater.start();
  }

  /** Resolves when no look is under way. */
  async idle(): Promise<void> {
    await Promise.all([...this.#monitors.values()].map((monitor) => monitor.idle()));
  }

  async stop(): Promise<void> {
    await Promise.all(this.#repeaters.map((repeater) => repeater.stop()));
    await this.idle();
  }

  #statusOf(project: Project, app: App, isCurrent: boolean): AppStatus {
    const problem = this.#store.problemOf(project.id, app);
    const state = isCurrent && !problem ? this.#store.get(project.id, app) : undefined;
    const subject = `The ${labelOf(app)}`;
    if (!state) {
      const text = problem
        ? `${subject} cannot be seen: ${problem}`
        : `${subject} has not been looked at`;
      return { app, status: 'unknown', text, pids: [], crashes: [] };
    }

    const { pids, since, startedAt, crashes, missingSince } = state;
    // The grace before an alert is no reason to say that it runs.
    const status = state.status === 'running' && missingSince !== undefined ? 'down' : state.status;
    const facts = { app, status, pids, since, startedAt, crashes };
    if (status === 'running') return { ...facts, text: `${subject} is running` };
    return { ...facts, text: troubleOf(app, state), evidence: evidenceOf(app, state) };
  }

  /** It does not wait for the machines, so that a slow one holds up no other. */
  #round(): number {
    const projects = this.#services.projects.list();
    if (projects !== this.#followed.projects) this.#followConfig(projects);

    for (const [machine, its] of this.#followed.byMachine) {
      this.#monitorOf(machine)
        .round(machine, its)
        .catch((error: unknown) => {
          if (String(error) !== this.#lastFault)
            this.#services.logger.error('Could not follow apps', { error });
          this.#lastFault = String(error);
        });
    }
    return ROUND_MS;
  }

  #followConfig(projects: Project[]): void {
    const { incidents, machines } = this.#services;
    for (const { id, apps = [] } of projects) {
      if (this.#store.keys(id).every((key) => apps.some((app) => keyOf(app) === key))) continue;
      this.#store.forget(id);
      incidents.abandon({ project: id }, APP_SOURCE);
    }

    const watched = projects.filter(({ watch, apps }) => watch && apps?.length);
    const grouped = [...Map.groupBy(watched, (project) => machines.of(project).id).values()];
    this.#followed = {
      projects,
      byMachine: grouped.map((its) => [machines.of(its[0] as Project), its]),
    };
  }

  #monitorOf({ id }: Machine): Monitor {
    if (!this.#monitors.has(id)) this.#monitors.set(id, new Monitor(this.#services, this.#store));
    return this.#monitors.get(id) as Monitor;
  }
}
