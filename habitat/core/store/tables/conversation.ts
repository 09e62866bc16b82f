export const CONVERSATION_TABLES = `
  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

  -- Work that has been accepted. Items of one lane run in the order of their position.
  CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT UNIQUE,
    turn_id TEXT NOT NULL UNIQUE,
    channel TEXT NOT NULL,
    conversation TEXT NOT NULL,
    lane TEXT NOT NULL,
    position INTEGER NOT NULL,
    priority TEXT NOT NULL CHECK (priority IN ('quick', 'normal', 'background')),
    kind TEXT NOT NULL,
    payload TEXT NOT NULL,
    sender TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'running', 'joined', 'parked', 'done')),
    joined_to INTEGER,
    project TEXT,
    runs INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0,
    stopped INTEGER NOT NULL DEFAULT 0,
    received_at INTEGER NOT NULL,
    ready_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX inbox_open ON inbox (lane, position) WHERE state IN ('waiting', 'running');
  CREATE INDEX inbox_by_state ON inbox (state, conversation) WHERE state != 'done';
  CREATE INDEX inbox_joined ON inbox (joined_to) WHERE joined_to IS NOT NULL;

  -- What is to be said. Rows of one conversation go out in the order of their id.
  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT UNIQUE,
    channel TEXT NOT NULL,
    conversation TEXT NOT NULL,
    inbox_id INTEGER,
    reply TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'sent', 'failed')),
    parts_sent INTEGER NOT NULL DEFAULT 0,
    in_flight INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    created_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX outbox_waiting ON outbox (conversation, id) WHERE state = 'waiting';

  -- The journal of tool calls: one without a result was started, and never seen to finish.
  CREATE TABLE calls (key TEXT PRIMARY KEY, result TEXT, started_at INTEGER NOT NULL) STRICT;

  CREATE TABLE approvals (
    call_key TEXT PRIMARY KEY,
    job TEXT NOT NULL,
    request TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pending', 'approved', 'denied', 'expired')),
    card TEXT,
    expires_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX approvals_by_job ON approvals (job);
  CREATE INDEX approvals_by_card ON approvals (card);
`;

export const INBOX_FORMAT_3 = `
  ALTER TABLE inbox ADD COLUMN strikes INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE inbox ADD COLUMN acted_on INTEGER NOT NULL DEFAULT 0;
  UPDATE inbox SET strikes = crashes, acted_on = 1 WHERE runs > 0 OR state = 'joined';
`;
