// The full-text index of what was said. It is only a cache of the transcripts: it catches up before
// each search, forgets what the owner has deleted, and is built anew when it cannot be used.
import { createHash } from 'node:crypto';
import { closeSync, openSync, readSync, rmSync, statSync } from 'node:fs';
import { messageOf } from '../../core/base/errors.ts';
import { stampOf } from '../../core/base/files.ts';
import type { Masker } from '../../core/base/masking.ts';
import { Database } from '../../core/store/database.ts';
import { parseEntry, type Entry } from '../../core/store/entries.ts';
import type { Sessions } from '../../core/store/sessions.ts';
import { linesOf } from '../../core/store/transcript.ts';
import { speechOf } from './summary.ts';

const SCHEMA = `
  CREATE TABLE transcripts (
    session TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    read_to INTEGER NOT NULL,
    -- A hash of the bytes before read_to. If it differs later, the file was edited.
    ending TEXT NOT NULL
  ) STRICT;

  CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    uuid TEXT NOT NULL,
    role TEXT NOT NULL,
    timestamp TEXT NOT NULL,
    text TEXT NOT NULL
  ) STRICT;
  CREATE INDEX messages_by_session ON messages (session);

  CREATE VIRTUAL TABLE words USING fts5(
    text, content = messages, content_rowid = id, tokenize = 'porter unicode61 remove_diacritics 2'
  );
  INSERT INTO words (words, rank) VALUES ('secure-delete', 1);

  CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
    INSERT INTO words (rowid, text) VALUES (new.id, new.text);
  END;
  CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN
    INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text);
  END;
`;

const SAVE_PROGRESS =
  'REPLACE INTO transcripts (session, stamp, read_to, ending) VALUES (?, ?, ?, ?)';
const ADD_MESSAGE =
  'INSERT INTO messages (session, uuid, role, timestamp, text) VALUES (?, ?, ?, ?, ?)';

const ENTRIES_PER_WRITE = 500;
const ENDING_BYTES = 1024;
const UNUSABLE = /is damaged|from a newer Jeeves|no such table|malformed/;

interface Progress {
  stamp: string;
  read_to: number;
  ending: string;
}

interface Sources {
  sessions: Sessions;
  /** Text is indexed masked, or a search could spell out a secret. A new secret rebuilds it. */
  masker: Masker;
  signal: AbortSignal;
}

/** Brings the index at `path` up to date and reads from it. One caller at a time. */
export async function withIndex<T>(
  path: string,
  sources: Sources,
  read: (index: Database) => T,
): Promise<T> {
  const attempt = async (): Promise<T> => {
    const index = new Database(path, { migrations: [SCHEMA] });
    try {
      // Someone who deletes a transcript means its words to be gone from the disk.
      index.get('PRAGMA secure_delete = ON');
      await catchUp(index, sources);
      return read(index);
    } finally {
      index.close();
    }
  };

  return attempt().catch((error: unknown) => {
    if (!UNUSABLE.test(messageOf(error))) throw error;
    for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
    return attempt();
  });
}

async function catchUp(index: Database, sources: Sources): Promise<void> {
  const present = new Set(sources.sessions.list().map(({ sessionId }) => sessionId));

  for (const { session } of index.all<{ session: string }>('SELECT session FROM transcripts')) {
    if (!present.has(session)) forget(index, session);
  }
  for (const session of present) await addTranscript(index, session, sources);
}

async function addTranscript(
  index: Database,
  session: string,
  { sessions, masker, signal }: Sources,
): Promise<void> {
  const path = sessions.transcriptOf(session);
  const { version } = masker;
  const stamp = `${stampOf(path)}:${version}`;
  const known = index.get<Progress>('SELECT * FROM transcripts WHERE session = ?', session);
  if (known?.stamp === stamp) return;

  const hasOnlyGrown =
    known &&
    statSync(path).size > known.read_to &&
    endingOf(path, known.read_to, version) === known.ending;
  let readTo = hasOnlyGrown ? known.read_to : 0;
  if (readTo === 0) forget(index, session);

  const batch: Entry[] = [];
  const write = (finishedStamp: string): void =>
    index.transaction(() => {
      for (const entry of batch.splice(0)) addMessage(index, session, entry, masker);
      index.run(SAVE_PROGRESS, session, finishedStamp, readTo, endingOf(path, readTo, version));
    });

  for await (const { text, end } of linesOf(path, readTo)) {
    signal.throwIfAborted();
    const entry = parseEntry(text, path);
    // A line that is still being written does not parse, so it is read again next time.
    if (!entry) continue;

    readTo = end;
    if (batch.push(entry) >= ENTRIES_PER_WRITE) write('');
  }
  write(stamp);
}

function addMessage(index: Database, session: string, entry: Entry, masker: Masker): void {
  const said = speechOf(entry);
  if (!said) return;

  const speech = masker.text(said);
  const values = [session, `${entry.uuid ?? ''}`, entry.type, `${entry.timestamp ?? ''}`, speech];
  index.run(ADD_MESSAGE, ...values);
}

function forget(index: Database, session: string): void {
  index.transaction(() => {
    index.run('DELETE FROM messages WHERE session = ?', session);
    index.run('DELETE FROM transcripts WHERE session = ?', session);
  });
}

function endingOf(path: string, end: number, version: string): string {
  const bytes = Buffer.alloc(Math.min(end, ENDING_BYTES));
  const file = openSync(path, 'r');
  try {
    readSync(file, bytes, 0, bytes.length, end - bytes.length);
    const identity = `${statSync(path).ino}:${version}`;
    return createHash('sha256').update(identity).update(bytes).digest('base64');
  } finally {
    closeSync(file);
  }
}
