export const WATCH_TABLES = `
  -- A project that is being watched, and how far each of its logs has been read.
  CREATE TABLE watches (project TEXT PRIMARY KEY, cursors TEXT NOT NULL) STRICT;

  -- The error patterns that a project has logged, with what it takes to judge the next one.
  CREATE TABLE error_patterns (
    project TEXT NOT NULL,
    template TEXT NOT NULL,
    last_seen_at INTEGER NOT NULL,
    rate TEXT NOT NULL,
    incident INTEGER,
    PRIMARY KEY (project, template)
  ) STRICT;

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
    last_seen_at INTEGER NOT NULL,
    muted_until INTEGER NOT NULL,
    -- When its card was last posted, and whether it has changed since.
    shown_at INTEGER NOT NULL,
    changed INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX incidents_open ON incidents (project) WHERE state = 'open';
`;
