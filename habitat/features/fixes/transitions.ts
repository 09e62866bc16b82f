// How a task moves between states. Each move is one transaction with the cards that show it and the
// job that follows from it, so that a crash leaves all of them or none.
import { JeevesError } from '../../core/base/errors.ts';
import { plural } from '../../core/base/text.ts';
import type { Services } from '../services.ts';
import type { Project } from '../../core/workspace/config.ts';
import { shortCommit } from '../../git/checkout.ts';
import {
  closedProgressCard,
  heldBackNotice,
  stateOf,
  supersededCard,
  taskCard,
  titleOf,
} from './card.ts';
import { Tasks, type Change, type Task, type TaskChanges, type TaskState } from './tasks.ts';

export type TransitionServices = Pick<Services, 'clock' | 'conversations' | 'database'>;

/** The payload of a job that works on a task. */
export interface WorkOrder {
  id: number;
  /** Names the request. A job whose request is no longer the task's latest has nothing to do. */
  key: string;
  /** A commit whose tests the owner has allowed to run with the network. */
  allowed?: string;
  /** Set when the task's commit is only to be tested, and the model has nothing to do. */
  onlyTests?: boolean;
  /** How many of their own commits the owner has agreed to push with the fix. */
  ownersCommits?: number;
}

export interface Request {
  /** Stays the same when the request runs again after a crash. */
  key: string;
  conversation: string;
}

export interface NewTask extends Request {
  project: Project;
  goal: string;
  incidentId?: number;
}

const LONGEST_REQUEST = 8000;
const MOST_WORKING = 3;
const MOST_ROUNDS = 20;
const OPEN = new Set<TaskState>(['working', 'ready', 'pushing']);

export class Transitions {
  readonly tasks: Tasks;
  readonly #services: TransitionServices;

  constructor(services: TransitionServices) {
    this.tasks = new Tasks(services);
    this.#services = services;
  }

  /** Returns the task that is already on this request, or already open for its incident, if any. */
  begin({ key, project, conversation, goal, incidentId }: NewTask): Task {
    return this.#services.database.transaction(() => {
      const open = this.tasks
        .list({ projectId: project.id })
        .filter(({ state }) => OPEN.has(state));
      const earlier =
        this.tasks.withKey(key) ??
        open.find((task) => task.goal === goal && task.state === 'working') ??
        open.find((task) => incidentId && task.incidentId === incidentId);
      if (earlier) return earlier;

      requireShort(goal);
      if (open.filter(({ state }) => state === 'working').length >= MOST_WORKING) {
        const message = `${project.id} has ${MOST_WORKING} fixes under way. Wait, or cancel one in /tasks.`;
        throw new JeevesError('TOO_MANY_TASKS', message, { offers: ['/tasks'] });
      }
      const task = this.tasks.create(key, project.id, (id) => ({
        createdAt: this.#services.clock.now(),
        conversation,
        goal,
        incidentId,
        branch: `jeeves/fix-${id}`,
        round: 1,
        request: key,
      }));
      return this.#startWork({ id: task.id, key });
    });
  }

  revise(id: number, text: string, request: Request): void {
    this.#onRequest(id, request, (task) => {
      requireShort(text);
      requireAtRest(task);
      if (task.round >= MOST_ROUNDS) {
        const message = `Fix ${id} has had ${MOST_ROUNDS} rounds. Start a new one with /fix.`;
        throw new JeevesError('TOO_MANY_ROUNDS', message, { offers: ['/fix'] });
      }
      this.#services.conversations.post(task.conversation, supersededCard(task));
      this.tasks.update(id, { round: task.round + 1, revision: text });
      this.#startWork({ id, key: request.key });
    });
  }

  /** Runs the tests on the task's commit, for the first time or once more. */
  prove(id: number, commit: string, request: Request): void {
    this.#onRequest(id, request, (task) => {
      requireAtRest(task);
      const allowed = requireCommit(task, commit);
      this.tasks.update(id, { after: undefined });
      this.#startWork({ id, key: request.key, allowed });
    });
  }

  requestPush(id: number, commit: string, request: Request, ownersCommits?: number): void {
    this.#onRequest(id, request, (task) => {
      requireAtRest(task);
      requireCommit(task, commit);
      if (task.state === 'pushed' && !task.problem) {
        throw new JeevesError('ALREADY_PUSHED', `Fix ${id} is already pushed, to ${task.branch}.`);
      }
      const pushing = this.show(id, { state: 'pushing', pushStarted: false, problem: undefined });
      this.#submit('push', pushing, { id, key: request.key, ownersCommits });
    });
  }

  /** Ends a push that may not go ahead. A new commit is tested, and needs a tap of its own. */
  holdBack({ id, key }: WorkOrder, change: Change): void {
    this.#services.database.transaction(() => {
      const before = this.tasks.get(id);
      if (before.state !== 'pushing' || before.request !== key) return;

      const isNew = change.commit !== before.change?.commit;
      const task = this.show(id, { state: 'ready', change, ...(isNew && { checks: undefined }) });
      this.#services.conversations.post(task.conversation, heldBackNotice(task, isNew));
      if (isNew) this.#startWork({ id, key, onlyTests: true });
    });
  }

  cancel(id: number, request: Request): void {
    this.#onRequest(id, request, (task) => {
      if (task.state !== 'working' && task.state !== 'pushing') {
        throw new JeevesError('NOT_WORKING', `Fix ${id} is not under way (${stateOf(task)}).`);
      }
      this.#services.conversations.cancelLane(laneOf(id));
      if (task.state === 'working') {
        return this.endRound(id, 'cancelled', task.change ? 'The work was cancelled.' : undefined);
      }
      const problem = 'The push was cancelled, and may have landed. Push looks before it sends.';
      this.show(id, { state: restingState(task), problem });
    });
  }

  discard(id: number, request: Request): void {
    this.#onRequest(id, request, (task) => {
      if (task.state === 'discarded') return;
      requireAtRest(task);
      this.show(id, { state: 'discarded' });
    });
  }

  /** Puts a task at rest after its job was stopped, threw, or kept crashing. `why` is Markdown. */
  abandon({ id, key }: WorkOrder, why: string): void {
    this.#services.database.transaction(() => {
      const task = this.tasks.find(id);
      if (task?.request !== key) return;
      if (task.state === 'working') this.endRound(id, 'failed', why);
      if (task.state !== 'pushing') return;

      this.show(id, { state: restingState(task), problem: why });
      const text = `❌ ${titleOf(task)}: the push did not finish.\n${why}`;
      this.#services.conversations.post(task.conversation, { text });
    });
  }

  /** A task with a commit falls back on that, and one without ends in the state given. */
  endRound(id: number, otherwise: 'unchanged' | 'failed' | 'cancelled', problem?: string): void {
    this.#services.database.transaction(() => {
      const task = this.tasks.get(id);
      this.#services.conversations.post(task.conversation, closedProgressCard(task));
      this.show(id, { state: task.change ? restingState(task) : otherwise, problem });
    });
  }

  /** Saves changes, and brings the task's card up to date. */
  show(id: number, changes: TaskChanges): Task {
    return this.#services.database.transaction(() => {
      const task = this.tasks.update(id, changes);
      this.#services.conversations.post(task.conversation, taskCard(task));
      return task;
    });
  }

  /**
   * A command that runs again after a crash finds its request already made. The task follows the
   * request to its conversation, since the terminal where it began may be closed by now.
   */
  #onRequest(id: number, { key, conversation }: Request, change: (task: Task) => void): void {
    this.#services.database.transaction(() => {
      const task = this.tasks.get(id);
      if (task.request === key) return;
      this.tasks.update(id, { request: key, conversation });
      change(task);
    });
  }

  #startWork(order: WorkOrder): Task {
    const task = this.show(order.id, { state: 'working', stage: undefined, problem: undefined });
    this.#submit('fix', task, order);
    return task;
  }

  #submit(kind: string, { id, conversation }: Task, payload: WorkOrder): void {
    this.#services.conversations.submit({ kind, payload, conversation, lane: laneOf(id) });
  }
}

function laneOf(id: number): string {
  return `fix-${id}`;
}

/** Whether the order is still the one that its task waits for. */
export function isCurrent(task: Task | undefined, { key }: WorkOrder): task is Task {
  return task?.state === 'working' && task.request === key;
}

/** Where a task with a commit stands when nothing is being done to it. */
function restingState({ change, push }: Task): 'pushed' | 'ready' {
  return push && push.commit === change?.commit ? 'pushed' : 'ready';
}

function requireAtRest({ id, state }: Task): void {
  const why = {
    working: 'is still being worked on. Wait for its card, or cancel it first',
    pushing: 'is being pushed. Wait a moment',
    discarded: 'was discarded. Start a new one with /fix',
  }[state as string];
  if (why) throw new JeevesError('TASK_BUSY', `Fix ${id} ${why}.`, { offers: ['/fix'] });
}

/** A button names the commit that its card showed, and is good for no other. */
function requireCommit({ id, change }: Task, given: string): string {
  if (!change) throw new JeevesError('NO_COMMIT', `Fix ${id} has no commit.`);
  if (given.length >= 7 && change.commit.startsWith(given.toLowerCase())) return change.commit;

  const message = `Fix ${id} is at commit ${shortCommit(change.commit)} now. Use its latest card: /tasks ${id}`;
  throw new JeevesError('STALE_COMMIT', message, { offers: ['/tasks'] });
}

function requireShort(text: string): void {
  if (text.length <= LONGEST_REQUEST) return;
  throw new JeevesError('INVALID_INPUT', `Keep it to ${plural(LONGEST_REQUEST, 'character')}.`);
}
