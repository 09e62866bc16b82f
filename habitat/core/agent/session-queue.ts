// The rule kept here: one turn at a time writes to a session, whichever chat or process it is from.
import { SECOND } from '../base/clock.ts';
import { KeyedQueue, waitForLock } from '../base/locks.ts';
import type { Session } from '../store/session.ts';
import { projectSessionName } from '../store/sessions.ts';
import type { AgentContext } from './context.ts';
import { endEarly, unendedTurns } from './early-endings.ts';
import { sharedChatOf, type TurnScope } from './tool.ts';
import { TurnRecord } from './turn-record.ts';

/** Whose history a turn adds to. */
export interface AgentSession {
  /** The session's name. */
  session: string;
  /** Makes it a turn of this project's sub-agent. */
  projectId?: string;
}

const TELL_AFTER_MS = 10 * SECOND;

/** The session of a project's sub-agent: the owner's, or the one that a shared chat has to itself. */
export function subAgentSession(projectId: string, scope: TurnScope): AgentSession {
  return { session: projectSessionName(projectId, sharedChatOf({ scope })), projectId };
}

export class SessionQueue {
  readonly #context: AgentContext;
  readonly #queue = new KeyedQueue();

  constructor(context: AgentContext) {
    this.#context = context;
  }

  /** Hands over the live session. A turn that began before a reset gets the one that it began in. */
  use<T>(
    target: AgentSession,
    scope: TurnScope,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    const { sessions } = this.#context;
    const name = target.session;

    return this.#hold(target, scope, () => {
      const id = scope.resumed ? sessions.idOfTurn(name, scope.turnId) : sessions.liveId(name);
      const start = (): Promise<T> => work(this.#tidied(sessions.openById(id), scope));
      // A group that has moved has two names for one session.
      return id === name ? start() : this.#queue.run(id, start, scope.signal);
    });
  }

  /** It does not read the old history, so that it also helps where that cannot be read. */
  reset(target: AgentSession, scope: TurnScope): Promise<void> {
    const { sessions, clock } = this.#context;
    return this.#hold(target, scope, async () => {
      if (sessions.hasHistory(target.session)) sessions.reset(target.session, clock.now());
    });
  }

  /** Ends the turns that will never run again, so that the next does not take up their requests. */
  #tidied(session: Session, scope: TurnScope): Session {
    for (const turnId of unendedTurns(session)) {
      const fate = turnId === scope.turnId ? undefined : this.#context.fateOf(turnId);
      if (fate) endEarly(new TurnRecord(session, turnId, true), fate, this.#context.journal);
    }
    return session;
  }

  /** A conversation belongs to one process. The owner's sub-agent serves them all, so it takes a lock. */
  #hold<T>(target: AgentSession, { signal, job }: TurnScope, work: () => Promise<T>): Promise<T> {
    const { clock, workspace } = this.#context;
    const { session: name, projectId } = target;
    const isShared = projectId !== undefined && name === projectSessionName(projectId);
    const cancelNotice = clock.after(TELL_AFTER_MS, () =>
      job?.showActivity(`Waiting for other work ${projectId ? `on ${projectId}` : 'here'} to end`),
    );

    const withLock = async (): Promise<T> => {
      const release = isShared
        ? await waitForLock(workspace.lockPath(name), clock, signal)
        : undefined;
      cancelNotice();
      try {
        return await work();
      } finally {
        release?.();
      }
    };
    return this.#queue.run(name, withLock, signal).finally(cancelNotice);
  }
}
