/** The incidents that are already stored become its first entries. */
export const TIMELINE_TABLES = `
  CREATE TABLE timeline (
    id INTEGER PRIMARY KEY,
    -- Recording the same key again replaces the entry.
    key TEXT UNIQUE,
    subject TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    at INTEGER NOT NULL,
    until INTEGER,
    incident INTEGER,
    failed INTEGER NOT NULL,
    conversation TEXT
  ) STRICT;
  CREATE INDEX timeline_by_end ON timeline (coalesce(until, at));

  -- How many errors a subject had in the minute that begins at a time.
  CREATE TABLE error_counts (
    subject TEXT NOT NULL,
    at INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (subject, at)
  ) STRICT, WITHOUT ROWID;

  INSERT INTO timeline (key, subject, kind, text, at, until, incident, failed, conversation)
  SELECT 'incident-' || id || iif(reason = 'failing', '-' || started_at, ''), subject,
    iif(source = 'health', 'downtime', 'incident'),
    replace(title, '<*>', '…'), started_at,
    iif(state = 'open', ${Number.MAX_SAFE_INTEGER}, last_seen_at), id, 0, conversation
  FROM incidents;
`;
