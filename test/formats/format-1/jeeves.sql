BEGIN TRANSACTION;
CREATE TABLE approvals (
    call_key TEXT PRIMARY KEY,
    job TEXT NOT NULL,
    request TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pending', 'approved', 'denied', 'expired')),
    card TEXT,
    expires_at INTEGER NOT NULL
  ) STRICT;
INSERT INTO "approvals" VALUES('1e3a91f2-7452-4be5-b928-3bfc52f8229e.6cd6777e85f42a3aae44f17e121e84df.0','1e3a91f2-7452-4be5-b928-3bfc52f8229e','{"summary":"Change README.md in api","detail":"-# API\n+# New","language":"diff"}','pending','4-1',1894093200000);
CREATE TABLE calls (key TEXT PRIMARY KEY, result TEXT, started_at INTEGER NOT NULL) STRICT;
INSERT INTO "calls" VALUES('46dedc51-997d-4733-ad7e-c6c285aa8940.9278f6d4004abceed73f27e1fdfbae6b.0','{"content":"{\"scheduled\":{\"id\":1,\"kind\":\"reminder\",\"text\":\"Water the plants\",\"repeats\":\"Once\",\"next\":\"Mon 7 Jan, 11:00\"},\"timeZone\":\"UTC\"}","isError":false}',1894006800000);
CREATE TABLE check_runs (
    project TEXT NOT NULL,
    run INTEGER NOT NULL,
    record TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (project, run)
  ) STRICT;
CREATE TABLE error_patterns (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    template TEXT NOT NULL,
    shapes TEXT NOT NULL,
    rate TEXT NOT NULL,
    last_seen_at INTEGER NOT NULL,
    incident INTEGER NOT NULL
  ) STRICT;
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
INSERT INTO "inbox" VALUES(1,NULL,'40d165c8-1a23-46af-9acb-aa37b48eb97e','telegram','telegram-1','telegram-1',1,'normal','message','{"text":"The word is banana."}','{"id":"owner","isOwner":true}','done',NULL,NULL,1,0,0,1894006800000,1894006800000);
INSERT INTO "inbox" VALUES(2,NULL,'28a7c942-7913-4cba-8824-33d5d721ad74','telegram','telegram-1','telegram-1',1,'normal','command','{"text":"/compact"}','{"id":"owner","isOwner":true}','done',NULL,NULL,1,0,0,1894006800000,1894006800000);
INSERT INTO "inbox" VALUES(3,NULL,'46dedc51-997d-4733-ad7e-c6c285aa8940','telegram','telegram-1','telegram-1',1,'normal','message','{"text":"Remind me about the plants."}','{"id":"owner","isOwner":true}','done',NULL,NULL,1,0,0,1894006800000,1894006800000);
INSERT INTO "inbox" VALUES(4,NULL,'1e3a91f2-7452-4be5-b928-3bfc52f8229e','telegram','telegram-1','telegram-1',1,'normal','message','{"text":"Retitle the README."}','{"id":"owner","isOwner":true}','parked',NULL,NULL,1,0,0,1894006800000,1894006800000);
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
CREATE TABLE log_cursors (
    project TEXT NOT NULL,
    key TEXT NOT NULL,
    cursor TEXT NOT NULL,
    PRIMARY KEY (project, key)
  ) STRICT;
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
INSERT INTO "outbox" VALUES(1,'40d165c8-1a23-46af-9acb-aa37b48eb97e','telegram','telegram-1',1,'{"text":"Noted."}','sent',0,0,NULL,1894006800000);
INSERT INTO "outbox" VALUES(2,'28a7c942-7913-4cba-8824-33d5d721ad74','telegram','telegram-1',2,'{"text":"Compacted from about 7 tokens to 18 tokens."}','sent',0,0,NULL,1894006800000);
INSERT INTO "outbox" VALUES(3,'46dedc51-997d-4733-ad7e-c6c285aa8940','telegram','telegram-1',3,'{"text":"Set."}','sent',0,0,NULL,1894006800000);
INSERT INTO "outbox" VALUES(4,'approval-4-1','telegram','telegram-1',4,'{"text":"**May I?**\n\nChange README.md in api\n```diff\n-# API\n+# New\n```","buttons":[[{"label":"Approve","command":"/approve 4-1"},{"label":"Deny","command":"/deny 4-1"}]],"card":"approval-4-1"}','sent',0,0,NULL,1894006800000);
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
INSERT INTO "schedules" VALUES(1,'46dedc51-997d-4733-ad7e-c6c285aa8940.9278f6d4004abceed73f27e1fdfbae6b.0','telegram-1','reminder','Water the plants',NULL,'UTC',1894014000000,NULL,NULL,NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
INSERT INTO "settings" VALUES('home','"telegram-1"');
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    state TEXT NOT NULL,
    details TEXT NOT NULL,
    updated_at INTEGER NOT NULL
  ) STRICT;
CREATE TABLE telegram_buttons (
    id TEXT PRIMARY KEY,
    command TEXT NOT NULL,
    used_at INTEGER NOT NULL
  ) STRICT;
CREATE TABLE telegram_messages (
    bot_id INTEGER NOT NULL,
    chat_id INTEGER NOT NULL,
    message_id INTEGER NOT NULL,
    card TEXT,
    on_reply TEXT,
    is_preview INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    UNIQUE (bot_id, chat_id, message_id)
  ) STRICT;
CREATE TABLE telegram_users (
    id INTEGER PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('owner', 'allowed', 'stranger')),
    name TEXT,
    since INTEGER NOT NULL
  ) STRICT;
CREATE TABLE usage (
    at INTEGER NOT NULL,
    session TEXT NOT NULL,
    project TEXT,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    thinking INTEGER NOT NULL
  ) STRICT;
INSERT INTO "usage" VALUES(1894006800000,'telegram-1',NULL,'google','gemini-3.8-flash',3639,4,0,0,0);
INSERT INTO "usage" VALUES(1894006800000,'telegram-1',NULL,'google','gemini-3.8-flash',173,7,0,0,0);
INSERT INTO "usage" VALUES(1894006800000,'telegram-1',NULL,'google','gemini-3.8-flash',3668,20,0,0,0);
INSERT INTO "usage" VALUES(1894006800000,'telegram-1',NULL,'google','gemini-3.8-flash',3764,4,0,0,0);
INSERT INTO "usage" VALUES(1894006800000,'telegram-1',NULL,'google','gemini-3.8-flash',3789,24,0,0,0);
CREATE TABLE verification_lines (
    project TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (project, fingerprint)
  ) STRICT, WITHOUT ROWID;
CREATE TABLE watches (project TEXT PRIMARY KEY, started_at INTEGER NOT NULL) STRICT;
CREATE INDEX inbox_open ON inbox (lane, position) WHERE state IN ('waiting', 'running');
CREATE INDEX inbox_by_state ON inbox (state, conversation) WHERE state != 'done';
CREATE INDEX inbox_joined ON inbox (joined_to) WHERE joined_to IS NOT NULL;
CREATE INDEX outbox_waiting ON outbox (conversation, id) WHERE state = 'waiting';
CREATE INDEX approvals_by_job ON approvals (job);
CREATE INDEX approvals_by_card ON approvals (card);
CREATE INDEX usage_by_time ON usage (at);
CREATE INDEX telegram_cards ON telegram_messages (card) WHERE card IS NOT NULL;
CREATE INDEX error_patterns_by_project ON error_patterns (project, last_seen_at);
CREATE INDEX incidents_by_project ON incidents (project, state);
CREATE INDEX incidents_changed ON incidents (id) WHERE changed;
CREATE INDEX tasks_by_project ON tasks (project);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('inbox',4);
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
INSERT INTO "sqlite_sequence" VALUES('schedules',1);
COMMIT;
PRAGMA user_version = 1;
