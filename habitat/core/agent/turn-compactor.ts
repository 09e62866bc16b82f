import { codeOf } from '../base/errors.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Caller } from './calls.ts';
import {
  appendSummary,
  excerpt,
  planCompaction,
  summarise,
  type CompactionPlan,
} from './compaction.ts';
import type { ModelCaller } from './model-caller.ts';
import { historyTokens, tokensIn } from './tokens.ts';
import type { TurnRecord } from './turn-record.ts';

interface CompactorParts extends Pick<Caller, 'scope' | 'session'> {
  workspace: Workspace;
  record: TurnRecord;
  model: ModelCaller;
}

/** Decides when a turn that is under way compacts its session. */
export class TurnCompactor {
  readonly #parts: CompactorParts;
  #hasFailed = false;

  constructor(parts: CompactorParts) {
    this.#parts = parts;
  }

  async compactIfLong(): Promise<void> {
    const { session, scope, workspace, model } = this.#parts;
    const limit = workspace.config.current().compactAtTokens;
    if (this.#hasFailed || historyTokens(session) < limit) return;

    const plan = planCompaction(session, limit / 4, { midTurn: true });
    if (tokensIn(plan.covered, session) < limit / 5) return;
    try {
      scope.job?.showActivity('Summarising the earlier conversation');
      this.#append(plan, await summarise(session, plan, model));
    } catch (error) {
      if (codeOf(error) !== 'MODEL_FAILED') throw error;
      // A long history only costs more, so the turn goes on. The next one tries again.
      this.#hasFailed = true;
    }
  }

  /** For a history that the model cannot read. An excerpt serves when there is no summary. */
  async compactAtAnyCost(): Promise<void> {
    const { session, model } = this.#parts;
    const plan = planCompaction(session, 0, { midTurn: true });
    if (plan.covered.length === 0) return;

    const notes = await summarise(session, plan, model).catch((error: unknown) => {
      if (codeOf(error) !== 'MODEL_FAILED') throw error;
      return excerpt(session, plan, model.masker);
    });
    this.#append(plan, notes);
  }

  #append(plan: CompactionPlan, notes: string): void {
    const { session, workspace, record } = this.#parts;
    appendSummary(session, plan, workspace.masker.text(notes), record.requests);
  }
}
