export const WATCH_TABLES = `
  -- The projects that are being watched.
  CREATE TABLE watches (project TEXT PRIMARY KEY, started_at INTEGER NOT NULL) STRICT;

  -- How far each file and command has been read, and which patterns have been looked at.
  CREATE TABLE log_cursors (
    project TEXT NOT NULL,
    key TEXT NOT NULL,
    cursor TEXT NOT NULL,
    PRIMARY KEY (project, key)
  ) STRICT;

  -- The error patterns that a project has logged, with what it takes to judge the next one.
  CREATE TABLE error_patterns (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    template TEXT NOT NULL,
    shapes TEXT NOT NULL,
    rate TEXT NOT NULL,
    last_seen_at INTEGER NOT NULL,
    incident INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX error_patterns_by_project ON error_patterns (project, last_seen_at);

  CREATE TABLE incidents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'closed')),
    title TEXT NOT NULL,
    source TEXT NOT NULL,
    sample TEXT NOT NULL,
    count INTEGER NOT NULL,
    details TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    raised_at INTEGER NOT NULL,
    last_seen_at INTEGER NOT NULL,
    muted_until INTEGER NOT NULL,
    -- When its card was last posted, and whether it has changed since.
    shown_at INTEGER NOT NULL,
    changed INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX incidents_by_project ON incidents (project, state);
  CREATE INDEX incidents_changed ON incidents (id) WHERE changed;
`;
