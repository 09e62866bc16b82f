// One round of a fix. After a crash it runs again from the top: each step saves its result on the
// task and is skipped when that is there, and the model's turns resume by themselves.
import { hash } from 'node:crypto';
import type { TurnScope } from '../../core/agent/tool.ts';
import { MINUTE } from '../../core/base/clock.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { loadPrompt } from '../../core/base/prompts.ts';
import { clip, stripColours } from '../../core/base/text.ts';
import type { Project } from '../../core/workspace/config.ts';
import { readHead } from '../../git/checkout.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { sandboxTools } from '../bridges/index.ts';
import { commitMessage, fixPrompt, mendingMessage, openingMessage } from './briefs.ts';
import { TaskCommits } from './commits.ts';
import { openTask, type FixContext } from './context.ts';
import { proposeChange, type Work } from './proposal.ts';
import { publishable } from './publishable.ts';
import { fieldsFor, type Base, type TaskIn, type TestRun } from './task.ts';
import type { WorkOrder } from './transitions.ts';
import { sandboxOf } from './upkeep.ts';

type WorkingTask = TaskIn<'working'>;

const TEST_TIMEOUT_MS = 15 * MINUTE;
const KEPT_OUTPUT = 4000;
const KEPT_ACCOUNT = 4000;
const MOST_STEPS = 60;

const ONLY_TALKED = 'The model only talked. It changed nothing, even after a nudge.';
const NOT_PROVISIONED =
  'No dependencies are installed in the sandbox. If the tests need some, ask me to provision it, and then tap Run tests.';
const NETWORK_NOT_CUT =
  "This sandbox cannot cut the network, so the model's code runs only when you tap Run tests.";

export class Round {
  readonly #context: FixContext;
  readonly #order: WorkOrder;
  readonly #scope: TurnScope;
  readonly #project: Project;
  readonly #commits: TaskCommits;

  constructor(context: FixContext, order: WorkOrder, scope: TurnScope) {
    this.#context = context;
    this.#order = order;
    this.#scope = scope;
    this.#project = context.projects.get(this.#task.projectId);
    this.#commits = new TaskCommits(context.workspace, this.#task, scope.signal);
  }

  /** A failure is thrown, and reaches the job's `abandon`. */
  async run(): Promise<void> {
    const base = this.#task.base ?? (await this.#findBase());
    const { allowed, onlyTests } = this.#order;
    await this.#testBefore(base);

    const asksModel = !allowed && !onlyTests;
    const hasWorked = !asksModel || (await this.#makeChange(base));
    // The remote or the known secrets may have changed, so even an unchanged fix is proposed again.
    const earlier = this.#task.change;
    if (earlier && (allowed || !hasWorked)) await this.#propose(base, earlier);
    const { change } = this.#task;
    if (!change || (!hasWorked && change.commit === earlier?.commit)) return this.#end(ONLY_TALKED);

    await this.#testBefore(base);
    const { commit, onto } = change;
    const command = this.#project.commands?.test;
    if (command && !this.#task.after) {
      const needsApproval = await this.#context.sandboxes.commandApproval(this.#project, command);
      if (needsApproval && allowed !== commit) return this.#end(NETWORK_NOT_CUT);

      this.#announce('Running the tests on the fix');
      await this.#commits.writeBundle(this.#commits.bundle, onto, commit);
      const after = await this.#test(command, onto, commit);
      this.#save((task) => ({ ...task, base, change, after }));
    }
    const fails = Boolean(this.#task.after?.exitCode);
    this.#end(fails && !this.#project.bridgeProvisioning ? NOT_PROVISIONED : undefined);
  }

  /** Tests the code without the fix, with the same command and setup as the fix will get. */
  async #testBefore(base: Base): Promise<void> {
    const command = this.#project.commands?.test;
    const { before: last, change } = this.#task;
    const onto = change?.onto ?? base.commit;
    if (last?.commit === onto && last.command === command && last.setup === this.#setup) return;

    if (command) this.#announce('Running the tests as they are');
    const before = command ? await this.#test(command, onto, onto) : undefined;
    this.#save((task) => ({ ...task, before, after: undefined }));
  }

  get #setup(): string {
    return hash('sha1', JSON.stringify(this.#project.bridgeProvisioning ?? {}));
  }

  get #task(): WorkingTask {
    return this.#context.transitions.current(this.#order, 'working');
  }

  async #findBase(): Promise<Base> {
    const { machines, sandboxes } = this.#context;
    const mirror = sandboxes.mirrorOf(this.#project);
    const commit = await mirror.update({ signal: this.#scope.signal });
    await this.#commits.keepBase(mirror.path, commit);

    // A fix can do without the name of the branch, so a checkout that is out of reach stops nothing.
    const reading = machines.filesOf(this.#project).then(readHead);
    const head = await reading.catch(() => undefined);
    const base = head?.commit === commit ? head : { commit };
    this.#save((task) => ({ ...task, base }));
    return base;
  }

  /** Each run gets a sandbox of its own, made from the commit, that the model has never touched. */
  async #test(command: string, base: string, commit: string): Promise<TestRun> {
    const { sandboxes, workspace } = this.#context;
    const revision = commit === base ? { base } : { base, commit, bundle: this.#commits.bundle };
    const options = { signal: this.#scope.signal, timeoutMs: TEST_TIMEOUT_MS };
    if (base !== this.#task.base?.commit) {
      await sandboxes.mirrorOf(this.#project).admit(base, options);
    }
    const ran = await sandboxes.runFresh(this.#project, revision, command, options);

    const { exitCode, timedOut, outOfMemory } = ran;
    const printed = stripColours(`${ran.stdout.trim()}\n${ran.stderr.trim()}`.trim());
    const output = workspace.masker.output(printed).slice(-KEPT_OUTPUT).toWellFormed();
    return { commit, command, setup: this.#setup, exitCode, timedOut, outOfMemory, output };
  }

  /** Has the model work, and mend what cannot be pushed. Returns whether a commit came of it. */
  async #makeChange(base: Base): Promise<boolean> {
    const hasCommitted = (): boolean => this.#task.change?.round === this.#task.round;
    const toMend = (): string[] => {
      const { change, mended } = this.#task;
      return mended ? [] : (change?.obstacles ?? []);
    };
    if (hasCommitted() && toMend().length === 0) return true;

    this.#announce('Working on it in the sandbox');
    const sandbox = sandboxOf(this.#context, this.#project, this.#task, base);
    try {
      await this.#restoreIfLost(sandbox, base);
      if (!hasCommitted() && !(await this.#work(sandbox, base))) return false;

      if (toMend().length > 0) {
        await this.#turn(sandbox, 'mend', mendingMessage(toMend()));
        await this.#collect(sandbox, base);
        this.#save((task) => ({ ...task, mended: true }));
      }
      return true;
    } finally {
      // Its files stay for a revision. Whatever the model left running ends here.
      await sandbox.stop();
    }
  }

  /** A model that only talks is nudged once. */
  async #work(sandbox: Sandbox, base: Base): Promise<boolean> {
    // A crash during the nudge may leave half of its work, which must not be collected.
    if (!this.#task.nudged) {
      await this.#turn(sandbox, 'work', openingMessage(this.#context.incidents, this.#task));
      if (await this.#collect(sandbox, base)) return true;
      this.#save((task) => ({ ...task, nudged: true }));
    }
    await this.#turn(sandbox, 'nudge', loadPrompt('fix-nudge'));
    return this.#collect(sandbox, base);
  }

  /** A sandbox that had to be made anew starts at the base, and a revision would undo the fix. */
  async #restoreIfLost(sandbox: Sandbox, base: Base): Promise<void> {
    const { change } = this.#task;
    const waiting = { signal: this.#scope.signal };
    if (!change || (await sandbox.commitAll('Work so far', waiting)) !== base.commit) return;

    await this.#commits.writeBundle(this.#commits.bundle, base.commit, change.work);
    await sandbox.importBundle(this.#commits.bundle, change.work, waiting);
  }

  async #turn(sandbox: Sandbox, name: string, message: string): Promise<void> {
    const { agents, sandboxes, workspace } = this.#context;
    const { id, round } = this.#task;
    const scope = this.#scope;

    const { text, outcome, ok } = await agents.run({
      session: `habitat-fix-${id}-${this.#task.createdAt}`,
      projectId: this.#project.id,
      scope: { ...scope, turnId: `${scope.turnId}-${name}` },
      message,
      prompt: fixPrompt(this.#project),
      tools: sandboxTools(sandboxes, this.#project, sandbox),
      maxSteps: MOST_STEPS,
    });
    if (!ok && outcome !== 'partial') throw new JeevesError('MODEL_FAILED', text);
    // Half of an address would no longer be recognised, so the words are cleaned before they are cut.
    const words = clip(publishable(text, workspace.masker), KEPT_ACCOUNT);
    this.#save((task) => ({ ...task, account: { text: words, round, finished: ok } }));
  }

  /** Brings the sandbox's files to the host, and commits them there if they are new. */
  async #collect(sandbox: Sandbox, base: Base): Promise<boolean> {
    const commits = this.#commits;
    const task = this.#task;
    const waiting = { signal: this.#scope.signal };

    if ((await sandbox.commitAll(`Round ${task.round}`, waiting)) === base.commit) return false;
    await sandbox.exportBundle(commits.bundle, waiting);
    const tree = await commits.receive();

    for (const earlier of [task.change?.work, base.commit]) {
      if (earlier && tree === (await commits.treeOf(earlier))) return false;
    }
    const work = await commits.commit(tree, [base.commit], `Round ${task.round}`);
    await this.#propose(base, { work, round: task.round, message: commitMessage(task) });
    return true;
  }

  async #propose(base: Base, work: Work): Promise<void> {
    const open = openTask(this.#context, { ...this.#task, base }, this.#scope.signal);
    const change = await proposeChange(open, work);
    this.#save((task) => ({ ...task, base, ...fieldsFor(task, change) }));
  }

  #announce(stage: string): void {
    this.#atomically((task) => this.#context.transitions.update(task, { ...task, stage }));
  }

  #save(edit: (task: WorkingTask) => WorkingTask): void {
    this.#atomically((task) => this.#context.transitions.tasks.save(edit(task)));
  }

  #end(problem?: string): void {
    this.#atomically((task) => this.#context.transitions.endRound(task, 'unchanged', problem));
  }

  /** No cancellation can slip between the check that the task is still ours and the write. */
  #atomically(write: (task: WorkingTask) => unknown): void {
    this.#context.database.transaction(() => write(this.#task));
  }
}
