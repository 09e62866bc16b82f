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
`;

/** Format 2: a task keeps only the fields of its phase. In a patch, NULL removes a field and {} keeps it. */
export const FIXES_FORMAT_2 = String.raw`
  UPDATE tasks SET details = json_patch(details, json_object(
    'request', coalesce(details ->> 'request', key),
    'base', iif(details -> 'base' IS NOT NULL, json_object('unpushed', NULL)),
    'stage', iif(state = 'working', details ->> 'stage'),
    'nudged', json(iif(state = 'working' AND details ->> 'nudged' = details ->> 'round', 'true')),
    'mended', json(iif(state = 'working' AND details ->> 'mended' = details ->> 'round', 'true')),
    'pushStarted', json(iif(state = 'pushing' AND details ->> 'pushStarted', 'true')),
    'cleared', json(iif(state = 'discarded' AND details ->> 'cleared', 'true')),
    'problem', iif(state NOT IN ('working', 'pushing', 'discarded'), details ->> 'problem'),
    'after', iif(details ->> '$.after.commit' = details ->> '$.change.commit', json_object()),
    'liveAt', NULL,
    'aftermath', NULL,
    'push', iif(details -> 'push' IS NOT NULL, json_object('live', iif(
      details ->> 'liveAt' IS NOT NULL,
      json_object('since', details ->> 'liveAt', 'outcome', details ->> 'aftermath')
    )))
  ));

  -- The first release made a change directly on the base, and inspected it for secrets alone.
  UPDATE tasks SET details = json_remove(json_insert(details,
    '$.change.work', details ->> '$.change.commit',
    '$.change.onto', details ->> '$.base.commit',
    '$.change.obstacles', json_array(),
    '$.change.doubts', iif(details ->> '$.change.holdsSecret',
      json_array('The diff holds one of your secrets.'), json_array())
  ), '$.change.holdsSecret')
  WHERE details -> 'change' IS NOT NULL;

  -- Checks were Markdown: a heading, then lines such as "- [name](url): status\n  Next: advice".
  WITH
    lines AS (
      SELECT tasks.id, line.key AS place, substr(line.value, 3) AS escaped
      FROM tasks, json_each(details, '$.checks') AS line
      WHERE line.key > 0 AND line.value NOT GLOB '- and [0-9]* more'
    ),
    plain AS (
      SELECT id, place, escaped GLOB '[[]*' AS isLink,
        replace(replace(replace(escaped, '\\', char(1)), '\', ''), char(1), '\') AS text
      FROM lines
    ),
    halves AS (
      SELECT *, substr(text, 1, instr(text || char(10), char(10)) - 1) AS head,
        nullif(substr(text, instr(text || char(10), char(10)) + length('.  Next: ')), '') AS advice
      FROM plain
    ),
    -- Trimming every character but the colon cuts the head after its last colon.
    labels AS (SELECT *, rtrim(head, replace(head, ':', '')) AS label FROM halves),
    links AS (SELECT *, instr(label, '](http') AS nameEnd FROM labels),
    parsed AS (
      SELECT id, json_group_array(text ORDER BY place) AS texts,
        json_group_array(json_patch('{}', json_object(
          'checkName', iif(isLink, substr(label, 2, nameEnd - 2), substr(label, 1, length(label) - 1)),
          'status', substr(head, length(label) + 2),
          'nextAction', advice,
          'url', iif(isLink, substr(label, nameEnd + 2, length(label) - nameEnd - 3))
        )) ORDER BY place) AS checks
      FROM links GROUP BY id
    ),
    summaries AS (
      SELECT id, details ->> '$.checks[0]' AS heading,
        CAST(substr(details ->> '$.checks[0]', instr(details ->> '$.checks[0]', ':') + 1) AS INTEGER) AS count,
        coalesce(checks, '[]') AS checks, coalesce(texts, '[]') AS texts
      FROM tasks LEFT JOIN parsed USING (id)
    )
  UPDATE tasks SET details = json_patch(details, json_object('checks', CASE
    WHEN heading LIKE '%blocked'
      THEN json_object('state', 'blocked', 'count', json_array_length(checks), 'checks', json(checks))
    WHEN heading LIKE '%warning%'
      THEN json_object('state', 'warnings', 'count', count, 'checks', json(checks))
    WHEN heading LIKE '%running' THEN json_object('state', 'pending', 'count', count)
    WHEN heading LIKE '%passed' THEN json_object('state', 'passed', 'count', count)
    WHEN heading LIKE '%no verdict%' THEN json_object('state', 'incomplete', 'unread', json(texts))
  END))
  FROM summaries WHERE summaries.id = tasks.id;
`;
