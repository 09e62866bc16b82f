export const TELEGRAM_TABLES = `
  -- People besides those in TELEGRAM_ALLOWED_USERS. A stranger is here so as to be refused once.
  CREATE TABLE telegram_users (
    id INTEGER PRIMARY KEY,
    role TEXT NOT NULL CHECK (role IN ('owner', 'allowed', 'stranger')),
    name TEXT,
    since INTEGER NOT NULL
  ) STRICT;

  -- Sent messages that matter later: to be edited, replied to, or (a preview) taken down.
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
  CREATE INDEX telegram_cards ON telegram_messages (card) WHERE card IS NOT NULL;

  -- The commands of buttons that are too long to travel in the button itself.
  CREATE TABLE telegram_buttons (
    id TEXT PRIMARY KEY,
    command TEXT NOT NULL,
    used_at INTEGER NOT NULL
  ) STRICT;
`;
