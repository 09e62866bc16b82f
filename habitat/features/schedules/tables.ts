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

/** A schedule whose last run failed becomes an incident. Its chat has been told, so it gets no card. */
export const SCHEDULES_FORMAT_2 = `
  INSERT INTO incidents (subject, source, key, reason, state, title, place, sample, data,
    conversation, count, details, started_at, raised_at, last_seen_at, muted_until, shown_at, changed)
  SELECT 'machine:local', 'schedule', CAST(id AS TEXT), 'failing', 'open',
    'Schedule ' || id || ' failed: ' || substr(replace(text, char(10), ' '), 1, 80), '',
    'It runs: ' || text || char(10) || 'It ended with: ' || last_problem,
    json_object('text', text, 'why', last_problem, 'startedAt', last_at, 'runsAgain', next_at > 0),
    conversation, 1, '{"wasTold":true}', last_at, last_at, last_at, 0, 0, 0
  FROM schedules WHERE last_outcome = 'failed' AND last_problem IS NOT NULL;
`;
