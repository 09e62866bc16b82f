export const CI_TABLES = `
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
