// The background of deploys: the looks of each soak, and an eye on each live checkout.
import { SECOND } from '../../core/base/clock.ts';
import { messageOf } from '../../core/base/errors.ts';
import { Repeater } from '../../core/base/repeater.ts';
import type { DeployContext } from './context.ts';
import type { Deploy } from './deploy.ts';
import { OutsideDeploys } from './outside.ts';
import { UNCURED } from './rollback.ts';
import { lookAt, pauseOf } from './soak.ts';

const BUSY_MS = SECOND;
const IDLE_MS = 5 * SECOND;

export class Rounds {
  readonly #context: DeployContext;
  readonly #repeater: Repeater;
  readonly #outside: OutsideDeploys;
  /** By the name of each piece of work: what is under way, when it is next due, and its last fault. */
  readonly #running = new Map<string, Promise<void>>();
  readonly #dueAt = new Map<string, number>();
  readonly #faults = new Map<string, string>();

  constructor(context: DeployContext) {
    this.#context = context;
    this.#outside = new OutsideDeploys(context);
    this.#repeater = new Repeater(
      context,
      'Following deploys',
      (signal) => this.#round(signal),
      IDLE_MS,
    );
  }

  start(): void {
    this.#repeater.start();
  }

  wake(): void {
    this.#repeater.wake();
  }

  /** Resolves when no look is under way. */
  async idle(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  async stop(): Promise<void> {
    await this.#repeater.stop();
    await this.idle();
  }

  /** It does not wait for its looks, so that a slow machine holds up no other. */
  #round(signal: AbortSignal): number {
    const { clock, deploys, projects, transitions } = this.#context;
    const active = deploys.active();
    for (const deploy of active) {
      const name = `deploy ${deploy.id} ${deploy.state}`;
      if (deploy.state === 'soaking') {
        this.#ifDue(name, signal, async () => {
          await lookAt(this.#context, deploy, signal);
          const current = deploys.get(deploy.id);
          return current.state === 'soaking' ? pauseOf(current, clock.now()) : 0;
        });
      } else if (deploy.run?.step === 'running') {
        // Its card says for how long the command has been running.
        this.#ifDue(
          name,
          signal,
          async () => (deploys.ifStill(deploy, (one) => deploys.save(one)), 20 * SECOND),
        );
      }
    }

    this.#endStranded([...active, ...deploys.unsettled()], signal);

    const awaiting = transitions.tasks.projectsWithPushed();
    for (const project of projects.list().filter(({ id, watch }) => watch || awaiting.has(id))) {
      this.#ifDue(`checkout ${project.id}`, signal, () =>
        this.#outside.look(project, signal).then(() => IDLE_MS - BUSY_MS),
      );
    }
    this.#endUncured();
    return active.some(({ kind }) => kind !== 'outside') ? BUSY_MS : IDLE_MS;
  }

  /** `work` returns how long to wait before it runs again. A fault is logged once. */
  #ifDue(name: string, signal: AbortSignal, work: () => Promise<number>): void {
    const { clock, logger } = this.#context;
    if (this.#running.has(name) || clock.monotonic() < (this.#dueAt.get(name) ?? 0)) return;

    const fail = (error: unknown): number => {
      if (!signal.aborted && this.#faults.get(name) !== messageOf(error))
        logger.warn(`Could not look at the ${name}`, { error });
      this.#faults.set(name, messageOf(error));
      return 3 * IDLE_MS;
    };
    const done = work()
      .catch(fail)
      .then((pauseMs) => {
        this.#running.delete(name);
        if (pauseMs > 0) this.#dueAt.set(name, clock.monotonic() + pauseMs);
        else this.#dueAt.delete(name);
      });
    this.#running.set(name, done);
  }

  /** No deploy may wait for ever, since it holds up its fix or its project. */
  #endStranded(open: Deploy[], signal: AbortSignal): void {
    const { deploys, projects } = this.#context;
    for (const { id } of open) {
      this.#ifDue(`fate of deploy ${id}`, signal, async () => {
        const deploy = deploys.get(id);
        if (deploy.state === 'soaking' || deploy.state === 'doubtful') {
          if (!projects.find(deploy.projectId))
            deploys.save({ ...deploy, state: 'passed', notes: ['The project was removed.'] });
        } else if (['preparing', 'going', 'keeping'].includes(deploy.state)) {
          // On a full disk a job can end without being able to say how.
          if (deploys.hasJob(deploy)) return 0;
          deploys.carryOn(deploy);
          return 3 * IDLE_MS;
        }
        return 0;
      });
    }
  }

  /** The alarm about a rollback ends when the app has come up since, or a later deploy has passed. */
  #endUncured(): void {
    const { deploys, incidents } = this.#context;
    for (const { subject, raisedAt } of incidents.open(undefined, UNCURED.source)) {
      const { project = '' } = subject;
      const availability = incidents.availability(project);
      const [latest] = deploys.history(project);
      const isBack = availability.state === 'up' && availability.since > raisedAt;
      if (isBack || (latest?.state === 'kept' && latest.run.startedAt > raisedAt)) {
        incidents.report({ ...UNCURED, subject, state: 'well' });
      }
    }
  }
}
