// The record of deploys. Each change is one transaction with the card that shows it, its line in the
// timeline and the state of its fix, so that a crash leaves all of them or none.
import { JeevesError } from '../../core/base/errors.ts';
import { shortCommit } from '../../git/checkout.ts';
import type { FixContext, Shipment } from '../fixes/index.ts';
import { cardOf } from './card.ts';
import { isLive, isUnderWay, type Basics, type Deploy, type LiveDeploy } from './deploy.ts';

type Row = Pick<Deploy, 'id' | 'key' | 'projectId' | 'state' | 'updatedAt'> & { details: string };
type NewDeploy = Omit<Basics, 'id' | 'updatedAt'> & Pick<Deploy, 'state' | 'plan'>;

/** Enough to find the last good ones behind a run of bad ones. */
const MOST_READ = 100;

const ENDINGS: Partial<Record<Deploy['state'], string>> = {
  kept: '',
  doubtful: ', with doubts',
  undone: ', later rolled back',
  uncured: ', which did not cure it',
};

export class Deploys {
  readonly #context: FixContext;

  constructor(context: FixContext) {
    this.#context = context;
  }

  find(id: number): Deploy | undefined {
    return this.#select('id = ?', id)[0];
  }

  get(id: number): Deploy {
    const deploy = this.find(id);
    if (deploy) return deploy;
    throw new JeevesError('DEPLOY_NOT_FOUND', 'I no longer have that deploy. Ask for it anew.');
  }

  /** A command that runs again after a crash finds the deploy that it began. */
  begunBy(key: string): Deploy | undefined {
    return this.#select('key = ?', key)[0];
  }

  /** Those that went live, newest first. */
  history(projectId: string): LiveDeploy[] {
    const all = this.#select(`project = ? AND details -> 'soak' IS NOT NULL`, projectId);
    return all.filter(isLive).sort((a, b) => b.run.startedAt - a.run.startedAt);
  }

  /** All that are being carried out or watched, in any project. */
  active(): Deploy[] {
    return this.#select(`state IN ('going', 'soaking', 'keeping')`);
  }

  /** All that wait for a job, or for the owner's word after a soak. */
  unsettled(): Deploy[] {
    return this.#select(`state IN ('preparing', 'going', 'keeping', 'doubtful')`);
  }

  /** Those of a project that are being prepared, or wait for their tap. */
  waiting(projectId: string): Deploy[] {
    return this.#select(`project = ? AND state IN ('preparing', 'offered')`, projectId);
  }

  isGoing(projectId: string): boolean {
    return this.#select(`project = ? AND state = 'going'`, projectId).length > 0;
  }

  refuseIfBusy(projectId: string): void {
    const busy = this.active().find((one) => one.projectId === projectId && isUnderWay(one));
    if (!busy) return;
    const message = `A deploy of ${projectId} is under way, and one runs at a time. Wait for its verdict.`;
    const buttons = [{ label: 'Show it', command: `/deployed ${busy.id}` }];
    throw new JeevesError('DEPLOY_BUSY', message, { buttons });
  }

  /** The caller saves it in the same transaction. */
  add(deploy: NewDeploy): Deploy {
    const sql = `INSERT INTO deploys (key, project, state, details, updated_at) VALUES (?, ?, ?, '{}', 0)`;
    const { id } = this.#context.database.run(sql, deploy.key, deploy.projectId, deploy.state);
    return { ...deploy, id, updatedAt: 0 } as Deploy;
  }

  /** `isNews` posts its card anew, with a sound, where an edit would go unheard. */
  save(deploy: Deploy, { isNews = false, flush = false } = {}): void {
    const { clock, database } = this.#context;
    const { id, key: _key, projectId: _projectId, updatedAt: _at, state, ...details } = deploy;
    const write = (): void => {
      // A row that `add` has only reserved has never been saved.
      const [before] = this.#select('id = ? AND updated_at > 0', id);
      const sql = 'UPDATE deploys SET state = ?, details = ?, updated_at = ? WHERE id = ?';
      database.run(sql, state, JSON.stringify(details), clock.now(), id);

      this.#show(deploy, before, isNews);
      this.#noteOnFix(deploy, before);
      if (isLive(deploy) && before?.state !== state) this.#noteInTimeline(deploy);
    };
    database.transaction(write, { flush });
  }

  /** Runs `write` on the deploy as it is now, unless a tap has changed its state since it was read. */
  ifStill<T extends Deploy>({ id, state }: T, write: (current: T) => void, flush = false): boolean {
    const attempt = (): boolean => {
      const current = this.find(id);
      if (current?.state === state) write(current as T);
      return current?.state === state;
    };
    return this.#context.database.transaction(attempt, { flush });
  }

  /** Its job takes it on from whatever state it is in. A project's jobs run one at a time. */
  carryOn({ id, projectId, conversation }: Deploy): void {
    const { conversations } = this.#context;
    // A rollback must not wait for the terminal that began the deploy to be opened again.
    const isServed = conversation !== undefined && conversations.serves(conversation);
    const where = isServed ? conversation : (conversations.home() ?? conversation ?? '');
    conversations.submit({
      kind: 'deploy',
      payload: { id },
      conversation: where,
      lane: `deploy-${projectId}`,
    });
  }

  hasJob({ id }: Deploy): boolean {
    return this.#context.conversations.inbox
      .unfinished()
      .some(({ kind, payload }) => kind === 'deploy' && (payload as { id: number }).id === id);
  }

  /** The deploys that are live and whose commit is among `commits`. */
  holding(projectId: string, commits: string[]): LiveDeploy[] {
    return this.history(projectId).filter(
      ({ kind, state, plan }) =>
        kind !== 'rollback' && state !== 'undone' && commits.includes(plan.to),
    );
  }

  /** For deploys that the checkout no longer has. Their fixes can be revised or shipped again. */
  markUndone(ids: number[]): void {
    for (const deploy of ids.flatMap((id) => this.find(id) ?? [])) {
      if (isLive(deploy)) this.save({ ...deploy, state: 'undone' });
    }
  }

  /** Ends the watch of earlier deploys, whose buttons would now act on another commit. */
  overtake(projectId: string, commit: string): void {
    for (const earlier of this.history(projectId)) {
      if (earlier.state !== 'soaking' && earlier.state !== 'doubtful') continue;
      // A rollback that failed to move the checkout leaves the question open.
      if (earlier.state === 'doubtful' && earlier.plan.to === commit) continue;
      const notes = [`The checkout has since moved to \`${shortCommit(commit)}\`.`];
      this.save({ ...earlier, state: 'passed', notes: [...(earlier.notes ?? []), ...notes] });
    }
  }

  prune(before: number): void {
    const sql = `DELETE FROM deploys WHERE updated_at < ? AND state != 'doubtful' AND id NOT IN
      (SELECT max(id) FROM deploys WHERE state = 'kept' GROUP BY project)`;
    this.#context.database.run(sql, before);
  }

  #show(deploy: Deploy, before: Deploy | undefined, isNews: boolean): void {
    const { clock, conversations } = this.#context;
    if (!deploy.conversation) return;
    const card = cardOf(this.#context, deploy, clock.now());
    const shown = before && cardOf(this.#context, before, before.updatedAt);
    if (!isNews && JSON.stringify(card) === JSON.stringify(shown)) return;
    const reply = { ...card, postsAnew: isNews, isSilent: !isNews };
    conversations.post(deploy.conversation, reply);

    const home = conversations.home();
    const isUnheard = home !== deploy.conversation && !conversations.serves(deploy.conversation);
    if (isNews && home && isUnheard) conversations.post(home, reply);
  }

  #noteOnFix(deploy: Deploy, before: Deploy | undefined): void {
    const { fix, kind } = deploy;
    const shipment = shipmentOf(deploy);
    const hasChanged = shipment !== (before && shipmentOf(before));
    if (fix && kind === 'fix' && hasChanged)
      this.#context.transitions.noteShipment(fix.id, shipment);
  }

  #noteInTimeline({ id, kind, state, projectId, plan, run, fix }: LiveDeploy): void {
    const commit = `${shortCommit(plan.to)} ${plan.subject}`;
    const what = {
      fix: `Shipped fix ${fix?.id} as ${commit}`,
      remote: `Deployed ${commit}`,
      rollback: `Rolled back to ${commit}`,
      outside: `The checkout moved to ${commit}`,
    }[kind];
    this.#context.timeline.record({
      key: `deploy-${id}`,
      subject: { project: projectId },
      kind: 'deploy',
      text: what + (ENDINGS[state] ?? ''),
      at: run.startedAt,
      failed: Boolean(ENDINGS[state]),
    });
  }

  /** Newest first. */
  #select(filter: string, ...values: (string | number)[]): Deploy[] {
    const sql = `SELECT id, key, project AS projectId, state, updated_at AS updatedAt, details
      FROM deploys WHERE ${filter} ORDER BY id DESC LIMIT ${MOST_READ}`;
    return this.#context.database
      .all<Row>(sql, ...values)
      .map(({ details, ...columns }) => ({ ...JSON.parse(details), ...columns }) as Deploy);
  }
}

function shipmentOf({ state, isPublished }: Deploy): Shipment | undefined {
  if (state === 'undone') return 'rolled back';
  if (isPublished) return 'published';
  if (state === 'kept' || state === 'passed') return 'shipped';
  return ['going', 'soaking', 'keeping', 'doubtful'].includes(state) ? 'shipping' : undefined;
}
