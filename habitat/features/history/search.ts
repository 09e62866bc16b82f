import { join } from 'node:path';
import type { CallContext } from '../../core/agent/tool.ts';
import { JeevesError } from '../../core/base/errors.ts';
import { holdingLock } from '../../core/base/locks.ts';
import { plainForm } from '../../core/base/typing.ts';
import type { Database } from '../../core/store/database.ts';
import type { Services } from '../services.ts';
import { withIndex } from './search-index.ts';

const INDEX_FILE = 'session-index.db';
const FIELDS = 'session AS sessionId, uuid, role, timestamp';
const AMONG = 'session IN (SELECT value FROM json_each(?4))';

const BY_WORDS = `
  SELECT ${FIELDS}, snippet(words, 0, '', '', '…', 40) AS excerpt
  FROM words JOIN messages ON messages.id = words.rowid
  WHERE words MATCH ?1 AND messages.id != ?2 AND ${AMONG}
  ORDER BY rank, timestamp DESC LIMIT ?3`;

/** For part of a word, and for scripts that put no spaces between words. */
const BY_SUBSTRING = `
  SELECT ${FIELDS}, substr(text, max(1, instr(lower(text), lower(?1)) - 100), 300) AS excerpt
  FROM messages
  WHERE instr(lower(text), lower(?1)) AND id != ?2 AND ${AMONG}
  ORDER BY timestamp DESC LIMIT ?3`;

interface Search {
  query: string;
  limit: number;
  /** The ids of the sessions to look in. */
  among: string[];
}

export async function searchSessions(
  { workspace, sessions }: Pick<Services, 'workspace' | 'sessions'>,
  search: Search,
  { sessionId = '', signal }: CallContext,
): Promise<object> {
  if (!/[\p{L}\p{N}]/u.test(search.query)) {
    throw new JeevesError('INVALID_INPUT', 'The query has no words. Give one or more to look for.');
  }

  const path = join(workspace.stateDir, INDEX_FILE);
  const sources = { sessions, masker: workspace.masker, signal };
  return holdingLock(workspace.lockPath('session-index'), signal, () =>
    withIndex(path, sources, (index) => find(index, search, sessionId)),
  );
}

function find(index: Database, { query, limit, among }: Search, askingSession: string): object {
  // The question that led to this search would otherwise be its own best answer.
  const question = index.get<{ id: number | null }>(
    "SELECT max(id) AS id FROM messages WHERE session = ? AND role = 'user'",
    askingSession,
  );
  const run = (sql: string, text: string): object[] =>
    index.all(sql, text, question?.id ?? 0, limit, JSON.stringify(among));

  // Quoted, so that no word is taken for the index's own syntax.
  const words = query.split(/[\s"\0]+/).flatMap((word) => (word ? `"${word}"` : []));

  let matches = run(BY_WORDS, words.join(' '));
  for (const text of new Set([query, plainForm(query)])) {
    if (matches.length === 0) matches = run(BY_SUBSTRING, text);
  }
  if (matches.length > 0) return { query, matches, count: matches.length };

  const near = run(BY_WORDS, words.join(' OR '));
  const message = near.length > 0 ? 'These have only some of the words.' : 'Nothing matches.';
  return { query, matches: near, count: near.length, message };
}
