/** Format 1. */
export const LOG_TABLES = `
  -- How far each file and command has been read, and which patterns have been looked at.
  CREATE TABLE log_cursors (
    project TEXT NOT NULL,
    key TEXT NOT NULL,
    cursor TEXT NOT NULL,
    PRIMARY KEY (project, key)
  ) STRICT;
`;
