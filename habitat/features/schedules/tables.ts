export const SCHEDULE_TABLES = `
  -- A schedule without a cron pattern runs once. With no next_at, it has nothing left to run.
  CREATE TABLE schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('reminder', 'prompt', 'command')),
    text TEXT NOT NULL,
    cron TEXT,
    time_zone TEXT NOT NULL,
    next_at INTEGER,
    last_at INTEGER,
    last_outcome TEXT CHECK (last_outcome IN ('running', 'done', 'failed')),
    last_problem TEXT
  ) STRICT;
`;
