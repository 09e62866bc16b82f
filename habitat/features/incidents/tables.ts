export const INCIDENT_TABLES = `
  -- The error patterns that a project has logged, with what it takes to judge the next one.
  CREATE TABLE error_patterns (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    template TEXT NOT NULL,
    shapes TEXT NOT NULL,
    rate TEXT NOT NULL,
    last_seen_at INTEGER NOT NULL,
    incident INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX error_patterns_by_project ON error_patterns (project, last_seen_at);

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
  CREATE INDEX incidents_by_project ON incidents (project, state);
  CREATE INDEX incidents_changed ON incidents (id) WHERE changed;
`;

/**
 * In format 1 every incident was a project's, and its `kind` said both who had found it and why it
 * was raised. Ids stay as they are, and so do the names of cards.
 */
export const INCIDENTS_FORMAT_2 = `
  ALTER TABLE incidents RENAME COLUMN project TO subject;
  ALTER TABLE incidents RENAME COLUMN kind TO reason;
  ALTER TABLE incidents RENAME COLUMN source TO place;
  ALTER TABLE incidents ADD COLUMN source TEXT NOT NULL DEFAULT '';
  ALTER TABLE incidents ADD COLUMN key TEXT NOT NULL DEFAULT '';
  ALTER TABLE incidents ADD COLUMN data TEXT NOT NULL DEFAULT 'null';
  ALTER TABLE incidents ADD COLUMN conversation TEXT;
  DROP INDEX incidents_by_project;
  CREATE INDEX incidents_by_key ON incidents (subject, source, key);
  CREATE INDEX incidents_open ON incidents (subject) WHERE state = 'open';

  -- The kinds of event that have been reported, with what it takes to judge the next one.
  CREATE TABLE known_events (
    subject TEXT NOT NULL,
    source TEXT NOT NULL,
    key TEXT NOT NULL,
    data TEXT NOT NULL,
    rate TEXT NOT NULL,
    last_seen_at INTEGER NOT NULL,
    incident INTEGER NOT NULL,
    PRIMARY KEY (subject, source, key)
  ) STRICT;

  INSERT INTO known_events (subject, source, key, data, rate, last_seen_at, incident)
  SELECT 'project:' || project, 'log-errors', CAST(id AS TEXT),
    json_object('template', template, 'shapes', json(shapes)), rate, last_seen_at, incident
  FROM error_patterns ORDER BY id;

  UPDATE incidents SET
    source = 'log-errors',
    reason = iif(reason = 'storm', 'summary', reason),
    key = coalesce(
      (SELECT CAST(id AS TEXT) FROM error_patterns
       WHERE project = incidents.subject AND incident = incidents.id),
      (SELECT CAST(id AS TEXT) FROM error_patterns
       WHERE project = incidents.subject AND template = incidents.title),
      '')
  WHERE reason IN ('new', 'returned', 'spiking', 'storm');

  UPDATE incidents SET details = json_set(
    json_remove(details, '$.patterns'),
    '$.kinds', details -> 'patterns',
    '$.top', json((
      SELECT json_group_array(json_object('title', value -> 'template', 'count', value -> 'count'))
      FROM json_each(details, '$.top'))))
  WHERE reason = 'summary';

  UPDATE incidents SET
    source = CASE
      WHEN reason = 'stale-log' THEN 'quiet-logs'
      WHEN reason = 'stale-status' OR title = 'The status file cannot be read' THEN 'status-file'
      WHEN reason = 'unreadable' THEN 'unreadable-log'
      ELSE reason END,
    key = iif(title = 'The status file cannot be read', 'unreadable:' || place, place),
    place = iif(reason = 'bridge' OR place = 'logs', '', place),
    reason = 'failing'
  WHERE source = '';

  UPDATE incidents SET subject = 'project:' || subject;
  DROP TABLE error_patterns;
`;
