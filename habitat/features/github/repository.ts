export interface Repository {
  owner: string;
  repo: string;
}

const REMOTE =
  /^(?:[a-z+]+:\/\/)?(?:[^@/]+@)?([^:/]+)(?::\d+(?=\/.+\/))?[:/]([\w.-]+)\/([\w.-]+?)(?:\.git)?\/?$/i;
const LOOPBACK = new Set(['127.0.0.1', 'localhost', '[::1]']);

/** The repository that a remote names, when it is on the GitHub that `apiUrl` serves. */
export function repositoryOf(remoteUrl: string, apiUrl: string): Repository | undefined {
  const [, host, owner, repo] = REMOTE.exec(remoteUrl.trim()) ?? [];
  if (!host || !owner || !repo) return undefined;

  const apiHost = URL.parse(apiUrl)?.hostname ?? '';
  const served = LOOPBACK.has(apiHost) ? 'github.com' : apiHost.replace(/^api\./, '');
  return host.toLowerCase().replace(/^(www|ssh)\./, '') === served ? { owner, repo } : undefined;
}
