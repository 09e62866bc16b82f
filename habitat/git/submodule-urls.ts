import { posix } from 'node:path';
import { parseGitUrl } from './url.ts';

/** Maps each submodule's path to its URL, given .gitmodules as `git config --null` lists it. */
export function submoduleUrls(config: string): Map<string, string> {
  const settings = new Map(config.split('\0').map((item) => item.split('\n') as [string, string]));
  const paths = [...settings].filter(([key]) => key.endsWith('.path'));
  return new Map(
    paths.map(([key, path]) => [path, settings.get(key.replace(/path$/, 'url')) ?? '']),
  );
}

/** Undefined for a path on this machine: a stranger's repository must not pull in the owner's. */
export function resolveSubmoduleUrl(url: string, parentUrl = ''): string | undefined {
  const [, host = '', path = ''] = /^(\w+:\/\/[^/]+|[^/:]+:)?(.*)$/.exec(parentUrl) ?? [];
  const resolved = /^\.\.?\//.test(url) ? host + posix.join(path, url) : url;
  try {
    return parseGitUrl(resolved).host ? resolved : undefined;
  } catch {
    return undefined;
  }
}
