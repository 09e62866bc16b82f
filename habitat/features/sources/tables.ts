export const WATCH_TABLES = `
  -- The projects that are being watched.
  CREATE TABLE watches (project TEXT PRIMARY KEY, started_at INTEGER NOT NULL) STRICT;
`;
