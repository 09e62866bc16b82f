export const DEPLOY_TABLES = `
  -- Each move of a live checkout, from its offer to its verdict. Buttons name a row by its id.
  CREATE TABLE deploys (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    state TEXT NOT NULL,
    details TEXT NOT NULL,
    updated_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX deploys_by_project ON deploys (project);
  CREATE INDEX deploys_by_state ON deploys (state);
`;
