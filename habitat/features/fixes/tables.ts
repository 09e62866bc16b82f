export const FIX_TABLES = `
  -- Fix tasks. The id is the number that people see, so it is never used twice.
  CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    state TEXT NOT NULL,
    details TEXT NOT NULL,
    updated_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX tasks_by_project ON tasks (project);

  -- When each line of a verification file was first read, which is its age unless it has a time.
  CREATE TABLE verification_lines (
    project TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (project, fingerprint)
  ) STRICT, WITHOUT ROWID;

  -- GitHub's check runs, as verification records. A run that was repeated stays, as history.
  CREATE TABLE check_runs (
    project TEXT NOT NULL,
    run INTEGER NOT NULL,
    record TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (project, run)
  ) STRICT;
`;
