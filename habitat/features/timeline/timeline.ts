// What happened, in one table that every feature writes to. It imports no other feature.
import { DAY, MINUTE } from '../../core/base/clock.ts';
import { clip, collapseSpaces } from '../../core/base/text.ts';
import { storedSubject, subjectOf, type Subject } from '../../machines/subject.ts';
import type { Services } from '../services.ts';
import type { Entry, Period } from './entry.ts';

export const KEEP_MS = 90 * DAY;
const LONGEST_TEXT = 300;
const LONGEST_COMMAND = 200;

type NewEntry = Omit<Entry, 'at'> & {
  /** Default: now. */
  at?: number;
  /** Names the entry, so that recording it again, at its end or after a crash, replaces it. */
  key?: string;
};

interface Row extends Pick<Entry, 'kind' | 'text' | 'at'> {
  subject: string;
  until: number | null;
  incident: number | null;
  failed: number;
  conversation: string | null;
}

export class Timeline {
  readonly #context: Pick<Services, 'clock' | 'database' | 'workspace'>;

  constructor(context: Pick<Services, 'clock' | 'database' | 'workspace'>) {
    this.#context = context;
  }

  /** Joins a transaction that the caller has open. An entry that is replaced keeps its start. */
  record({ key, subject, kind, text, at, until, incident, failed, conversation }: NewEntry): void {
    const { clock, database, workspace } = this.#context;
    database.run(
      `INSERT INTO timeline (key, subject, kind, text, at, until, incident, failed, conversation)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT (key) DO UPDATE SET incident = excluded.incident, kind = excluded.kind, text = excluded.text,
         until = excluded.until, failed = excluded.failed, conversation = excluded.conversation`,
      key ?? null,
      storedSubject(subject),
      kind,
      clip(collapseSpaces(workspace.masker.output(text)), LONGEST_TEXT),
      Math.round(at ?? clock.now()),
      until === undefined ? null : Math.round(until),
      incident ?? null,
      Number(failed ?? false),
      conversation ?? null,
    );
  }

  /**
   * Records a command around its run, so that one which a crash cuts short is there too. `what`
   * follows the word "Ran", and `key` names this run.
   */
  async recordCommand<Outcome extends { exitCode: number }>(
    { what, ...about }: Pick<Entry, 'subject' | 'conversation'> & { key: string; what: string },
    run: () => Promise<Outcome>,
  ): Promise<Outcome> {
    const entry = { ...about, key: `command ${about.key}`, kind: 'command' } as const;
    const ran = `Ran ${clip(this.#context.workspace.masker.output(what), LONGEST_COMMAND)}`;
    this.record({ ...entry, text: `${ran}, with no outcome so far` });

    const outcome = await run();
    const failed = outcome.exitCode !== 0;
    this.record({ ...entry, text: failed ? `${ran}: exit code ${outcome.exitCode}` : ran, failed });
    return outcome;
  }

  forget(key: string): void {
    this.#context.database.run('DELETE FROM timeline WHERE key = ?', key);
  }

  /** Adds to the errors that the chart shows, muted and long known ones too. */
  countErrors(subject: Subject, count: number, at: number): void {
    this.#context.database.run(
      `INSERT INTO error_counts (subject, at, count) VALUES (?, ?, ?)
       ON CONFLICT DO UPDATE SET count = count + excluded.count`,
      storedSubject(subject),
      Math.floor(at / MINUTE) * MINUTE,
      count,
    );
  }

  /** The entries that touch a period, oldest first. */
  during({ since, until }: Period): Entry[] {
    const { database, workspace } = this.#context;
    const rows = database.all<Row>(
      `SELECT subject, kind, text, at, until, incident, failed, conversation FROM timeline
       WHERE coalesce(until, at) >= ? AND at <= ? ORDER BY at, id`,
      since,
      until,
    );
    // A text is masked again, since it may have been stored before a secret was known.
    return workspace.masker.value(rows, 'output').map((row) => ({
      ...row,
      subject: subjectOf(row.subject),
      until: row.until ?? undefined,
      incident: row.incident ?? undefined,
      failed: row.failed === 1,
      conversation: row.conversation ?? undefined,
    }));
  }

  /** The minutes of a period in which a subject had errors. */
  errorsDuring(subject: Subject, { since, until }: Period): { at: number; count: number }[] {
    return this.#context.database.all(
      'SELECT at, count FROM error_counts WHERE subject = ? AND at > ? AND at <= ? ORDER BY at',
      storedSubject(subject),
      since - MINUTE,
      until,
    );
  }

  prune(now: number): void {
    const { database } = this.#context;
    database.run('DELETE FROM timeline WHERE coalesce(until, at) < ?', now - KEEP_MS);
    database.run('DELETE FROM error_counts WHERE at < ?', now - KEEP_MS);
  }
}
