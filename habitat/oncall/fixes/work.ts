// One round of a fix. After a crash it runs again from the top: each step saves its result on the
// task and is skipped when that is there, and the model's turns resume by themselves.
import { hash } from 'node:crypto';
import { MINUTE } from '../../base/clock.ts';
import { JeevesError } from '../../base/errors.ts';
import { loadPrompt } from '../../base/prompts.ts';
import { clip, stripColours } from '../../base/text.ts';
import type { TurnScope } from '../../agent/tool.ts';
import type { Sandbox } from '../../bridge/sandbox.ts';
import type { Services } from '../../conversation/services.ts';
import { sandboxTools } from '../../tools/bridge-sandbox.ts';
import type { AgentEntry } from '../../workspace/schema/config.ts';
import { sandboxOf } from './belongings.ts';
import { commitMessage, fixPrompt, openingMessage } from './briefs.ts';
import { TaskCommits } from './commits.ts';
import { describeBase } from './live.ts';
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
  readonly #project: AgentEntry;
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
    const command = this.#project.commands?.test;

    // Red without the dependencies and green with them would prove nothing, so both runs are alike.
    const { before } = this.#task;
    if (command && (before?.command !== command || before.setup !== this.#setup)) {
      this.#announce('Running the tests as they are');
      this.#save({ before: await this.#test(command, base, base), after: undefined });
    }

    if (!command) this.#save({ before: undefined, after: undefined });

    const hasCommitted = this.#order.allowed || this.#task.change?.round === this.#task.round;
    if (!hasCommitted && !(await this.#makeChange(base))) return this.#end(ONLY_TALKED);

    const commit = this.#task.change?.commit ?? base;
    if (command && this.#task.after?.commit !== commit) {
      const needsApproval = await this.#services.bridges.commandApproval(this.#project, command);
      if (needsApproval && this.#order.allowed !== commit) return this.#end(NETWORK_NOT_CUT);

      this.#announce('Running the tests on the fix');
      await this.#commits.pack(base, commit);
      this.#save({ after: await this.#test(command, base, commit) });
    }
    const fails = Boolean(this.#task.after?.exitCode);
    this.#end(fails && !this.#project.bridgeProvisioning ? NOT_PROVISIONED : undefined);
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

    const { bridges, projects } = this.#services;
    const { signal } = this.#scope;
    const { commit, repository } = await bridges.prepareSource(this.#project, { signal });
    await this.#commits.keepBase(repository, commit);
    this.#save({ base: await describeBase(projects, this.#project, commit) });
    return commit;
  }

  /** Each run gets a sandbox of its own, made from the commit, that the model has never touched. */
  async #test(command: string, base: string, commit: string): Promise<TestRun> {
    const { bridges, workspace } = this.#services;
    const revision = commit === base ? { base } : { base, commit, bundle: this.#commits.bundle };
    const options = { signal: this.#scope.signal, timeoutMs: TEST_TIMEOUT_MS };
    const { stdout, stderr, exitCode, timedOut } = await bridges.runFresh(
      this.#project,
      revision,
      command,
      options,
    );

    const output = workspace.masker.text(stripColours(`${stdout.trim()}\n${stderr.trim()}`.trim()));
    return {
      commit,
      command,
      setup: this.#setup,
      exitCode,
      timedOut,
      output: output.slice(-KEPT_OUTPUT).toWellFormed(),
    };
  }

  /** Has the model work, and nudges it once if it only talks. Returns whether a commit came of it. */
  async #makeChange(base: string): Promise<boolean> {
    this.#announce('Working on it in the sandbox');
    const task = this.#task;
    const sandbox = await sandboxOf(this.#services, this.#project, task, base);

    try {
      await this.#restoreIfLost(sandbox, base);

      // Once the nudge has begun, what is in the sandbox may be half of its work.
      if (task.nudged !== task.round) {
        await this.#turn(sandbox, 'work', openingMessage(this.#services, task));
        if (await this.#collect(sandbox, base)) return true;
        this.#save({ nudged: task.round });
      }
      await this.#turn(sandbox, 'nudge', loadPrompt('fix-nudge'));
      return await this.#collect(sandbox, base);
    } finally {
      // Its files stay for a revision. Whatever the model left running ends here.
      await sandbox.stop();
    }
  }

  /** A sandbox that had to be made anew starts at the base, and a revision would undo the fix. */
  async #restoreIfLost(sandbox: Sandbox, base: string): Promise<void> {
    const { change } = this.#task;
    const waiting = { signal: this.#scope.signal };
    if (!change || (await sandbox.commitAll('Work so far', waiting)) !== base) return;

    await this.#commits.pack(base, change.commit);
    await sandbox.importBundle(this.#commits.bundle, change.commit, waiting);
  }

  async #turn(sandbox: Sandbox, name: string, message: string): Promise<void> {
    const { agents, bridges } = this.#services;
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
    this.#save({ account: { text: clip(text, KEPT_ACCOUNT), round, finished: ok } });
  }

  /** Brings the sandbox's files to the host, and commits them there if they are new. */
  async #collect(sandbox: Sandbox, base: string): Promise<boolean> {
    const { masker } = this.#services.workspace;
    const commits = this.#commits;
    const task = this.#task;
    const waiting = { signal: this.#scope.signal };

    if ((await sandbox.commitAll(`Round ${task.round}`, waiting)) === base) return false;
    await sandbox.exportBundle(commits.bundle, waiting);
    const tree = await commits.receive();

    const parent = task.change?.commit ?? base;
    if (tree === (await commits.treeOf(parent)) || tree === (await commits.treeOf(base)))
      return false;

    const commit = await commits.commit(tree, parent, masker.text(commitMessage(task)));
    const files = await commits.changedFiles(base, commit);
    const diff = await commits.diff(base, commit);
    const change = { commit, round: task.round, files, holdsSecret: masker.text(diff) !== diff };
    this.#save({ change, checks: undefined, liveAt: undefined, aftermath: undefined });
    return true;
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
