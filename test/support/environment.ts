/** Enough for git to commit, with none of the developer's own settings. */
export const GIT_ENV = {
  PATH: process.env.PATH,
  // No test may look at the developer's own processes, or probe their ports.
  JEEVES_APPS_UNDER: '/nonexistent',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};
