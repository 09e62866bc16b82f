export const USAGE_TABLES = `
  -- One row for each model request. Cached tokens are part of the input, and thinking tokens of the output.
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
  CREATE INDEX usage_by_time ON usage (at);
`;
