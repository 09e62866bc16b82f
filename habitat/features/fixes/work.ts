// One round of a fix. After a crash it runs again from the top: each step saves its result on the
// task and is skipped when that is there, and the model's turns resume by themselves.
import { hash } from 'node:crypto';
import { MINUTE } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip, stripColours } from '../../core/base/text.ts';
import type { TurnScope } from '../../core/agent/tool.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import type { Services } from '../services.ts';
import { sandboxTools } from '../bridges/sandbox-tools.ts';
import type { Project } from '../../core/workspace/config.ts';
import { sandboxOf } from './task-sandbox.ts';
import { commitMessage, fixPrompt, mendingMessage, openingMessage } from './briefs.ts';
import { TaskCommits } from './commits.ts';
import { describeBase } from './live.ts';
import { Proposal, workOf, type Work } from './proposal.ts';
import { publishable } from './publishable.ts';
import type { Task, TaskChanges, TestRun } from './tasks.ts';
import { isCurrent, Transitions, type WorkOrder } from './transitions.ts';

const TEST_TIMEOUT_MS = 15 * MINUTE;
const KEPT_OUTPUT = 4000;
const KEPT_ACCOUNT = 4000;
const MOST_STEPS = 60;

const ONLY_TALKED = 'The model only talked. It changed nothing, even after a nudge.';
const NOT_PROVISIONED =
  'No dependencies are installed in the sandbox. If the tests need some, ask me to provision it, and then tap Run tests.';
const NETWORK_NOT_CUT =
  "This sandbox cannot cut the network, so the model's code runs only when you tap Run tests.";

/** Thrown when a task has been cancelled, or asked for something newer, under its job. */
class Superseded extends Error {}

/** A failure is thrown, and reaches the job's `abandon`. */
export async function workOnTask(
  services: Services,
  order: WorkOrder,
  scope: TurnScope,
): Promise<undefined> {
  try {
    await new Round(services, order, scope).run();
  } catch (error) {
    if (!(error instanceof Superseded)) throw error;
  }
}

class Round {
  readonly #services: Services;
  readonly #order: WorkOrder;
  readonly #scope: TurnScope;
  readonly #transitions: Transitions;
  readonly #project: Project;
  readonly #commits: TaskCommits;

  constructor(services: Services, order: WorkOrder, scope: TurnScope) {
    this.#services = services;
    this.#order = order;
    this.#scope = scope;
    this.#transitions = new Transitions(services);
    this.#project = services.projects.get(this.#task.projectId);
    this.#commits = new TaskCommits(services.workspace, this.#task, scope.signal);
  }

  async run(): Promise<void> {
    const base = await this.#findBase();
    const { allowed, onlyTests } = this.#order;
    await this.#testBefore(base);

    const asksModel = !allowed && !onlyTests;
    const hasWorked = !asksModel || (await this.#makeChange(base));
    // The same files may have to go somewhere else by now, or may no longer be fit to push.
    const earlier = this.#task.change;
    if (earlier && (allowed || !hasWorked)) await this.#propose(workOf(earlier));
    const { change } = this.#task;
    if (!change || (!hasWorked && change.commit === earlier?.commit)) return this.#end(ONLY_TALKED);

    await this.#testBefore(base);
    const { commit, onto = base } = change;
    const command = this.#project.commands?.test;
    if (command && this.#task.after?.commit !== commit) {
      const needsApproval = await this.#services.bridges.commandApproval(this.#project, command);
      if (needsApproval && allowed !== commit) return this.#end(NETWORK_NOT_CUT);

      this.#announce('Running the tests on the fix');
      await this.#commits.pack(onto, commit);
      this.#save({ after: await this.#test(command, onto, commit) });
    }
    const fails = Boolean(this.#task.after?.exitCode);
    this.#end(fails && !this.#project.bridgeProvisioning ? NOT_PROVISIONED : undefined);
  }

  /** Red in one place and green in another would prove nothing, so both runs are alike. */
  async #testBefore(base: string): Promise<void> {
    const command = this.#project.commands?.test;
    const { before, change } = this.#task;
    const onto = change?.onto ?? base;
    if (!command) return this.#save({ before: undefined, after: undefined });
    if (before?.command === command && before.setup === this.#setup && before.commit === onto)
      return;

    this.#announce('Running the tests as they are');
    this.#save({ before: await this.#test(command, onto, onto), after: undefined });
  }

  get #setup(): string {
    return hash('sha1', JSON.stringify(this.#project.bridgeProvisioning ?? {}));
  }

  /** The task as it is now. Throws once this job is no longer the one to work on it. */
  get #task(): Task {
    const task = this.#transitions.tasks.find(this.#order.id);
    if (!isCurrent(task, this.#order)) throw new Superseded();
    return task;
  }

  async #findBase(): Promise<string> {
    if (this.#task.base) return this.#task.base.commit;

    const { bridges, machines } = this.#services;
    const { signal } = this.#scope;
    const { commit, repository } = await bridges.prepareSource(this.#project, { signal });
    await this.#commits.keepBase(repository, commit);
    this.#save({ base: await describeBase(machines, this.#project, commit) });
    return commit;
  }

  /** Each run gets a sandbox of its own, made from the commit, that the model has never touched. */
  async #test(command: string, base: string, commit: string): Promise<TestRun> {
    const { bridges, workspace } = this.#services;
    const revision = commit === base ? { base } : { base, commit, bundle: this.#commits.bundle };
    const options = { signal: this.#scope.signal, timeoutMs: TEST_TIMEOUT_MS };
    if (base !== this.#task.base?.commit) {
      await (await bridges.sandboxes()).mirrorOf(this.#project).admit(this.#project, base, options);
    }
    const { stdout, stderr, exitCode, timedOut, outOfMemory } = await bridges.runFresh(
      this.#project,
      revision,
      command,
      options,
    );

    const output = workspace.masker.output(
      stripColours(`${stdout.trim()}\n${stderr.trim()}`.trim()),
    );
    return {
      commit,
      command,
      setup: this.#setup,
      exitCode,
      timedOut,
      outOfMemory,
      output: output.slice(-KEPT_OUTPUT).toWellFormed(),
    };
  }

  /** Has the model work, and mend what cannot be pushed. Returns whether a commit came of it. */
  async #makeChange(base: string): Promise<boolean> {
    const hasCommitted = (): boolean => this.#task.change?.round === this.#task.round;
    const toMend = (): string[] => {
      const { change, mended, round } = this.#task;
      return mended === round ? [] : (change?.obstacles ?? []);
    };
    if (hasCommitted() && toMend().length === 0) return true;

    this.#announce('Working on it in the sandbox');
    const sandbox = await sandboxOf(this.#services, this.#project, this.#task, base);
    try {
      await this.#restoreIfLost(sandbox, base);
      if (!hasCommitted() && !(await this.#work(sandbox, base))) return false;

      if (toMend().length > 0) {
        await this.#turn(sandbox, 'mend', mendingMessage(toMend()));
        await this.#collect(sandbox, base);
        this.#save({ mended: this.#task.round });
      }
      return true;
    } finally {
      // Its files stay for a revision. Whatever the model left running ends here.
      await sandbox.stop();
    }
  }

  /** A model that only talks is nudged once. */
  async #work(sandbox: Sandbox, base: string): Promise<boolean> {
    const task = this.#task;
    // Once the nudge has begun, what is in the sandbox may be half of its work.
    if (task.nudged !== task.round) {
      await this.#turn(sandbox, 'work', openingMessage(this.#services, task));
      if (await this.#collect(sandbox, base)) return true;
      this.#save({ nudged: task.round });
    }
    await this.#turn(sandbox, 'nudge', loadPrompt('fix-nudge'));
    return this.#collect(sandbox, base);
  }

  /** A sandbox that had to be made anew starts at the base, and a revision would undo the fix. */
  async #restoreIfLost(sandbox: Sandbox, base: string): Promise<void> {
    const { change } = this.#task;
    const waiting = { signal: this.#scope.signal };
    if (!change || (await sandbox.commitAll('Work so far', waiting)) !== base) return;

    const { work } = workOf(change);
    await this.#commits.pack(base, work);
    await sandbox.importBundle(this.#commits.bundle, work, waiting);
  }

  async #turn(sandbox: Sandbox, name: string, message: string): Promise<void> {
    const { agents, bridges, workspace } = this.#services;
    const { id, round } = this.#task;
    const scope = this.#scope;

    const { text, outcome, ok } = await agents.run({
      session: `habitat-fix-${id}-${this.#task.createdAt}`,
      projectId: this.#project.id,
      scope: { ...scope, turnId: `${scope.turnId}-${name}` },
      message,
      prompt: fixPrompt(this.#project),
      tools: sandboxTools(bridges, this.#project, sandbox),
      maxSteps: MOST_STEPS,
    });
    if (!ok && outcome !== 'partial') throw new JeevesError('MODEL_FAILED', text);
    // Half of an address would no longer be recognised, so the words are cleaned before they are cut.
    const words = clip(publishable(text, workspace.masker), KEPT_ACCOUNT);
    this.#save({ account: { text: words, round, finished: ok } });
  }

  /** Brings the sandbox's files to the host, and commits them there if they are new. */
  async #collect(sandbox: Sandbox, base: string): Promise<boolean> {
    const commits = this.#commits;
    const task = this.#task;
    const waiting = { signal: this.#scope.signal };

    if ((await sandbox.commitAll(`Round ${task.round}`, waiting)) === base) return false;
    await sandbox.exportBundle(commits.bundle, waiting);
    const tree = await commits.receive();

    const latest = task.change ? workOf(task.change).work : base;
    if (tree === (await commits.treeOf(latest)) || tree === (await commits.treeOf(base)))
      return false;

    const work = await commits.commit(tree, [base], `Round ${task.round}`);
    await this.#propose({ work, round: task.round, message: commitMessage(task) });
    return true;
  }

  async #propose(work: Work): Promise<void> {
    const task = this.#task;
    const change = await new Proposal(this.#services, task, this.#scope.signal).make(work);
    const isNew = change.commit !== task.change?.commit;
    this.#save({
      change,
      ...(isNew && { checks: undefined, liveAt: undefined, aftermath: undefined }),
    });
  }

  #announce(stage: string): void {
    this.#atomically(
      ({ id }) => this.#task.stage !== stage && this.#transitions.show(id, { stage }),
    );
  }

  #save(changes: TaskChanges): void {
    this.#atomically(({ id }) => this.#transitions.tasks.update(id, changes));
  }

  #end(problem?: string): void {
    this.#atomically(({ id }) => this.#transitions.endRound(id, 'unchanged', problem));
  }

  /** No cancellation can slip between the check that the task is still ours and the write. */
  #atomically(write: (task: Task) => unknown): void {
    this.#services.database.transaction(() => write(this.#task));
  }
}
