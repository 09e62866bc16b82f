import { hash } from 'node:crypto';
import { decodeText, encodingByBom, HEAD_BYTES, isBinary } from '../../core/base/decoding.ts';
import { JeevesError } from '../../core/base/errors.ts';
import type { FileInfo, FileSource } from '../../core/base/file-source.ts';
import { formatBytes } from '../../core/base/text.ts';
import type { Database } from '../../core/store/database.ts';
import type { Project } from '../../core/workspace/config.ts';
import type { Services } from '../services.ts';
import { parseVerification, type CheckRecord, type ParsedFile } from './records.ts';
import { verificationPathOf } from './settings.ts';
import type { Gap } from './verdict.ts';

const WINDOW_BYTES = 4 * 1024 * 1024;

type FileServices = Pick<Services, 'clock' | 'database' | 'workspace'>;

interface FileContents {
  records: CheckRecord[];
  gaps: Gap[];
}

/** Reads the end of each project's verification file. Jeeves never writes to one. */
export class VerificationFiles {
  readonly #services: FileServices;
  readonly #lastRead = new Map<string, { stamp: string; contents: FileContents }>();

  constructor(services: FileServices) {
    this.#services = services;
  }

  async read(project: Project, source: FileSource): Promise<FileContents> {
    const { clock, database, workspace } = this.#services;
    const path = verificationPathOf(project);
    const info = await source.stat(path);
    if (!info) {
      const gaps = project.verificationFile ? [{ reason: `${path} does not exist yet.` }] : [];
      return { records: [], gaps };
    }

    const stamp = JSON.stringify([project.projectPath, path, info]);
    const last = this.#lastRead.get(project.id);
    if (last?.stamp === stamp) return last.contents;

    const { records, badLines } = parseVerification(await readWindow(source, path, info));
    const gaps: Gap[] = badLines.map(({ problem, ...subject }) => ({
      ...subject,
      reason: `Line ${subject.line} was skipped: ${problem}.`,
    }));
    if (info.size > WINDOW_BYTES) {
      const window = formatBytes(WINDOW_BYTES);
      const reason = `Only the last ${window} of ${path} are read, and lines count from there.`;
      // The cut may have gone through the records of the oldest commit in sight.
      gaps.unshift({ reason, commit: records[0]?.commit });
    }

    const writtenBy = Math.round(Math.min(clock.now(), info.modifiedAt));
    const contents = {
      records: withTimes(database, project.id, records, writtenBy).map((record) => ({
        ...record,
        nextAction: record.nextAction && workspace.masker.output(record.nextAction),
      })),
      gaps,
    };
    this.#lastRead.set(project.id, { stamp, contents });
    return contents;
  }
}

async function readWindow(source: FileSource, path: string, { size }: FileInfo): Promise<string> {
  // An even offset keeps the pairs of UTF-16 together.
  const start = 2 * Math.ceil(Math.max(0, size - WINDOW_BYTES) / 2);
  const bytes = await source.read(path, start, size - start);

  const head = start === 0 ? bytes : await source.read(path, 0, HEAD_BYTES);
  if (isBinary(head)) {
    throw new JeevesError('BINARY_FILE', `${path} is a binary file. Write one JSON object a line.`);
  }
  const text = decodeText(bytes, encodingByBom(head));
  return start === 0 ? text : text.slice(text.indexOf('\n') + 1);
}

/** Gives a record without a time of its own the time by which it was first known to be there. */
function withTimes(
  database: Database,
  projectId: string,
  records: ParsedFile['records'],
  writtenBy: number,
): CheckRecord[] {
  const rows = database.all<{ fingerprint: string; seen_at: number }>(
    'SELECT fingerprint, seen_at FROM verification_lines WHERE project = ?',
    projectId,
  );
  const before = new Map(rows.map((row) => [row.fingerprint, row.seen_at]));
  const after = new Map<string, number>();
  const repeats = new Map<string, number>();

  const timed = records.map((record) => {
    if (record.at !== undefined) return { ...record, at: record.at };

    const content = hash('sha1', JSON.stringify({ ...record, line: 0 }), 'base64url');
    repeats.set(content, (repeats.get(content) ?? 0) + 1);
    const fingerprint = `${content}.${repeats.get(content)}`;
    const at = before.get(fingerprint) ?? writtenBy;
    after.set(fingerprint, at);
    return { ...record, at };
  });

  const added = [...after].filter(([fingerprint]) => !before.has(fingerprint));
  const gone = [...before.keys()].filter((fingerprint) => !after.has(fingerprint));
  const insert = `INSERT OR IGNORE INTO verification_lines (project, fingerprint, seen_at)
    VALUES (?, ?, ?)`;
  const remove = 'DELETE FROM verification_lines WHERE project = ? AND fingerprint = ?';
  if (added.length + gone.length > 0) {
    database.transaction(() => {
      for (const row of added) database.run(insert, projectId, ...row);
      for (const fingerprint of gone) database.run(remove, projectId, fingerprint);
    });
  }
  return timed;
}
