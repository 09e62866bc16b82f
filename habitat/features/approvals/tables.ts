/** Format 2. Format 1 kept each kind as a JSON list in `settings`. */
export const STANDING_APPROVAL_TABLES = `
  CREATE TABLE standing_approvals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    UNIQUE (kind, subject)
  ) STRICT;

  WITH lists (name, kind) AS (
    VALUES ('allowed-hosts', 'host'), ('approved-log-patterns', 'logs'), ('approved-paths', 'folder')
  )
  INSERT OR IGNORE INTO standing_approvals (kind, subject)
    SELECT lists.kind, item.value
    FROM lists JOIN settings USING (name), json_each(settings.value) AS item
    ORDER BY lists.kind, item.key;
  DELETE FROM settings WHERE name IN ('allowed-hosts', 'approved-log-patterns', 'approved-paths');
`;
